use std::fs;
use std::path::Path;

use crate::base::file_error::FileError;
use crate::base::url::Url;
use crate::collect::instance::choice::choose;
use crate::collect::instance::disk::Disk;
use crate::formats::settings::{FlawKind, Log, Settings};
use crate::model::Instance;

const UNIT: &str = "/etc/systemd/system/etcd.service";
const PACKAGED: &str = "/usr/lib/systemd/system/etcd.service";
const ENV: &str = "/etc/etcd.env";

/// A host with these files, an etcd program, and nothing running.
fn find(
    files: &[(&str, &str)],
    port: Option<u16>,
    given: Option<&str>,
) -> Result<Instance, FileError> {
    let root = tempfile::tempdir().unwrap();
    for (path, text) in [("/usr/bin/etcd", ""), ("/bin/bash", "")]
        .iter()
        .chain(files)
    {
        let path = root.path().join(&path[1..]);
        fs::create_dir_all(path.parent().unwrap())
            .and_then(|()| fs::write(path, text))
            .unwrap();
    }
    let endpoint = port.map(|port| Url {
        tls: false,
        host: "127.0.0.1".into(),
        port,
    });
    choose(
        &Disk {
            root: root.path().display().to_string(),
        },
        Vec::new(),
        endpoint.as_ref(),
        given,
    )
}

fn settings(files: &[(&str, &str)]) -> Settings {
    find(files, None, None).unwrap().files.unwrap()
}

fn seen(settings: &Settings, flag: &str) -> String {
    let source = Path::new(settings.source_of(flag))
        .file_name()
        .unwrap()
        .display();
    format!("{} {source}", settings.value(flag))
}

#[test]
fn drop_ins_apply_in_order_and_env_files_beat_environment() {
    let settings = settings(&[
        (
            PACKAGED,
            "[Service]\nEnvironment=ETCD_NAME=unit \"ETCD_METRICS=basic\"\nEnvironmentFile=/etc/gone\nUser=kv\nExecStart=/usr/bin/etcd --bad\n",
        ),
        (
            "/usr/lib/systemd/system/etcd.service.d/20-b.conf",
            "[Service]\nEnvironment=ETCD_METRICS=hidden\n",
        ),
        (
            "/etc/systemd/system/etcd.service.d/20-b.conf",
            "[Service]\nExecStart=\nExecStart=-/usr/bin/etcd $MORE \\\r\n# why\n  --wal-dir ${W}/%p\n",
        ),
        (
            "/run/systemd/system/etcd.service.d/10-a.conf",
            "[Service]\nEnvironmentFile=\nEnvironmentFile=/etc/kv\nWorkingDirectory=/srv\n",
        ),
        ("/etc/kv", "ETCD_NAME=file\nMORE=--max-wals 3\nW=wal\n"),
        ("/etc/passwd", "kv:x:70:71::/:/bin/false\n"),
        ("/etc/group", "ssl:x:9:www,kv\n"),
    ]);
    let values = ["name", "metrics", "max-wals", "wal-dir"].map(|flag| seen(&settings, flag));
    assert_eq!(
        values,
        [
            "file kv:1",
            "basic etcd.service:2",
            "3 kv:2",
            "/srv/wal/etcd kv:3"
        ]
    );
    assert_eq!(
        (settings.value("data-dir"), &settings.flaws),
        ("/srv/file.etcd", &vec![])
    );
    assert_eq!(
        settings.user.map(|user| (user.uid, user.gids)),
        Some((70, vec![71, 9]))
    );
}

#[test]
fn what_systemd_would_refuse_or_drop_has_its_line() {
    for (unit, line) in [
        (
            "ExecStart=/usr/bin/etcd\nExecStart=/usr/bin/etcd --name=a",
            3,
        ),
        ("EnvironmentFile=/etc/gone\nExecStart=/usr/bin/etcd", 2),
        ("ExecStart=/opt/etcd", 2),
        ("ExecStart=/usr/bin/etcd \\\n --name=a\n --data-dir=/d", 4),
        ("ExecStart=/usr/bin/etcd \\\n --name='a", 2),
        ("ExecStart=/usr/bin/etcd \\\n --name=a # first", 3),
    ] {
        let flaws = settings(&[(UNIT, &format!("[Service]\n{unit}\n"))]).flaws;
        assert_eq!(flaws[0].source, format!("{UNIT}:{line}"), "{unit}");
    }
}

#[test]
fn red_hat_s_unit_passes_variables_as_flags_through_a_shell() {
    let unit = "[Service]\nEnvironmentFile=-/etc/etcd/etcd.conf\nExecStart=/bin/bash -c \"GOMAXPROCS=$(nproc) /usr/bin/etcd --name=\\\"${ETCD_NAME}\\\"\"\n";
    let settings = settings(&[
        (PACKAGED, unit),
        ("/etc/etcd/etcd.conf", "ETCD_NAME=\"a b\"\n"),
    ]);
    let shadows = FlawKind::Shadows {
        flag: "name".into(),
        variable: "/etc/etcd/etcd.conf:1".into(),
    };
    assert_eq!(
        (
            settings.value("name"),
            &settings.flaws[0].kind,
            &settings.gap
        ),
        ("a b", &shadows, &None)
    );
}

#[test]
fn kubespray_s_docker_wrapper_is_the_reader_of_its_env_file() {
    let wrapper = "#!/bin/bash\n/usr/bin/docker run \\\n --restart=on-failure:5 \\\n --env-file=/etc/etcd.env \\\n --net=host \\
 -v /srv/kv:/var/lib/etcd:rw \\\n --name=etcd1 \\\n registry.test/etcd:v3.5.16 \\\n /usr/local/bin/etcd \\\n \"$@\"\n";
    let files = [
        (
            UNIT,
            "[Service]\nEnvironmentFile=-/etc/etcd.env\nExecStart=/usr/local/bin/etcd --max-wals=3\n",
        ),
        ("/usr/local/bin/etcd", wrapper),
        (ENV, "ETCD_NAME=\"a\"\nETCD_DATA_DIR=/var/lib/etcd\n"),
    ];
    for given in [None, Some(ENV), Some(UNIT)] {
        let instance = find(&files, None, given).unwrap();
        let settings = instance.files.unwrap();
        assert_eq!(
            ["name", "data-dir", "max-wals"].map(|flag| settings.value(flag)),
            ["\"a\"", "/srv/kv", "3"]
        );
        assert_eq!(
            (
                instance.version,
                settings.source.as_str(),
                settings.gap,
                settings.flaws
            ),
            (Some((3, 5)), ENV, None, vec![])
        );
    }
}

#[test]
fn a_script_of_its_own_leaves_a_gap() {
    let script = "#!/bin/sh\n. /etc/more\nexec /usr/bin/etcd --name \"$(hostname)\" $EXTRA --max-wals 3 >>/var/log/kv 2>&1\n";
    let settings = settings(&[
        (UNIT, "[Service]\nExecStart=/opt/start-etcd\n"),
        ("/opt/start-etcd", script),
    ]);
    assert!(settings.gap.is_some() && settings.unresolved.contains("name"));
    assert_eq!(
        (seen(&settings, "max-wals"), settings.flaws),
        ("3 start-etcd:3".into(), vec![])
    );
}

#[test]
fn rke2_s_pod_leads_to_its_config_file() {
    let config = "/var/lib/rancher/rke2/server/db/etcd/config";
    let pod = format!(
        "metadata: {{name: etcd, namespace: kube-system}}\nspec:\n  securityContext: {{runAsUser: 998, runAsGroup: 997}}\n  containers:
  - {{name: etcd, image: 'rancher/hardened-etcd:v3.5.9-k3s1', command: [etcd], args: [--config-file={config}], volumeMounts: [{{name: f, mountPath: {config}}}]}}
  volumes: [{{name: f, hostPath: {{path: {config}, type: File}}}}]\n"
    );
    let files = [
        (
            "/var/lib/rancher/rke2/agent/pod-manifests/etcd.yaml",
            pod.as_str(),
        ),
        (config, "name: a\npeer-transport-security: {key-file: /k}\n"),
        ("/k", ""),
    ];
    let settings = settings(&files);
    assert_eq!(
        (seen(&settings, "name"), settings.source.as_str()),
        ("a config:1".into(), config)
    );
    assert!(
        matches!(&settings.flaws[0].kind, FlawKind::Refused { what, .. } if what.contains("none of the container's volumes"))
    );
    assert!(matches!(settings.log, Some(Log::Pod { .. })) && settings.user.unwrap().uid == 998);
}

#[test]
fn the_instance_is_the_one_on_the_port_even_with_a_malformed_url() {
    let files = [
        (PACKAGED, "[Service]\nExecStart=/usr/bin/etcd\n"),
        (
            "/etc/systemd/system/etcd-backup.service",
            "[Service]\nExecStart=/usr/bin/etcdctl snapshot save\n",
        ),
        (
            ENV,
            "ETCD_NAME=main\nETCD_LISTEN_CLIENT_URLS=10.0.0.1:2379/\n",
        ),
        (
            "/etc/etcd-events.env",
            "ETCD_NAME=events\nETCD_LISTEN_CLIENT_URLS=nonsense\n",
        ),
    ];
    let name = |port| {
        find(&files, port, None)
            .unwrap()
            .files
            .map(|files| files.value("name").to_owned())
    };
    assert_eq!(
        [None, Some(2383), Some(4001)].map(name),
        [Some("main".into()), Some("events".into()), None]
    );
}

#[test]
fn leftovers_set_no_etcd_up() {
    let files = [
        ("/etc/default/etcd", "# ETCD_NAME=\"hostname\"\n"),
        (
            "/var/snap/microk8s/current/args/etcd",
            "--listen-client-urls=https://0.0.0.0:12379\n",
        ),
        ("/var/snap/microk8s/current/var/lock/ha-cluster", ""),
        (
            UNIT,
            "[Service]\nExecStart=/usr/bin/etcd grpc-proxy start\n",
        ),
    ];
    let instance = find(&files, None, None).unwrap();
    assert_eq!((instance.files, instance.unreadable), (None, vec![]));
}

#[test]
fn a_given_file_must_be_etcd_s_and_what_it_names_may_be_unreadable() {
    let files = [
        ("/hosts", "127.0.0.1 localhost\n"),
        (
            "/kv.service",
            "[Service]\nEnvironmentFile=/usr\nExecStart=/usr/bin/etcd\n",
        ),
    ];
    assert!(
        find(&files, None, Some("/hosts"))
            .unwrap_err()
            .to_string()
            .starts_with("is not an env file")
    );
    assert_eq!(
        find(&files, None, Some("/usr/bin/etcd"))
            .unwrap_err()
            .to_string(),
        "is empty"
    );
    assert_eq!(
        find(&files, None, Some("/gone")).unwrap_err(),
        FileError::Missing
    );
    assert_eq!(
        find(&files, None, Some("/kv.service")).unwrap().unreadable[0].0,
        "/usr"
    );
}

#[test]
fn settings_past_a_limit_are_refused_with_the_limit() {
    let numbered = |line: fn(usize) -> String| (0..1001).map(line).collect::<String>();
    for (text, limit) in [
        (
            numbered(|index| format!("ETCD_{index}=1\n")),
            "1000 variables",
        ),
        (numbered(|index| format!("name: {index}\n")), "500 keys"),
        (
            format!("ETCD_INITIAL_CLUSTER={}", "a=http://a:1,".repeat(200)),
            "128 items",
        ),
        (format!("--name={}", "a".repeat(20_000)), "16 KiB"),
    ] {
        assert!(
            find(&[(ENV, &text)], None, Some(ENV))
                .unwrap_err()
                .to_string()
                .contains(limit),
            "{limit}"
        );
        assert!(
            find(&[(ENV, &text)], None, None).unwrap().unreadable[0]
                .1
                .to_string()
                .contains(limit),
            "{limit}"
        );
    }
}

#[test]
fn a_file_of_flags_with_windows_line_ends_is_one_flaw() {
    let settings = find(
        &[("/args", "# a\r\n--name=a\r\n--auto-tls\r\n")],
        None,
        Some("/args"),
    )
    .unwrap()
    .files
    .unwrap();
    assert_eq!(
        (
            settings.flaws.len(),
            settings.flaws[0].source.as_str(),
            settings.value("name")
        ),
        (1, "/args:2", "a")
    );
}

#[test]
fn a_stray_discovery_url_is_not_quoted() {
    let settings = settings(&[(
        UNIT,
        "[Service]\nExecStart=/usr/bin/etcd --discovery= http://d/0123456789\n",
    )]);
    assert!(
        matches!(&settings.flaws[1].kind, FlawKind::Refused { what, .. } if what.contains("'***'"))
    );
}

#[test]
fn drop_ins_come_from_every_directory_and_from_shorter_names() {
    let set = |flag: &str, value: &str| format!("[Service]\nEnvironment=ETCD_{flag}={value}\n");
    let settings = settings(&[
        (
            "/usr/lib/systemd/system/etcd-main.service",
            "[Service]\nExecStart=/usr/bin/etcd\n",
        ),
        (
            "/etc/systemd/system.control/etcd-main.service.d/a.conf",
            &set("NAME", "control"),
        ),
        (
            "/etc/systemd/system/etcd-main.service.d/a.conf",
            &set("NAME", "hidden"),
        ),
        (
            "/run/systemd/generator/etcd-.service.d/b.conf",
            &set("MAX_WALS", "7"),
        ),
        (
            "/etc/systemd/system/service.d/b.conf",
            &set("MAX_WALS", "8"),
        ),
        (
            "/etc/systemd/system/service.d/c.conf",
            &set("METRICS", "basic"),
        ),
    ]);
    let values = ["name", "max-wals", "metrics"].map(|flag| settings.value(flag));
    assert_eq!(values, ["control", "7", "basic"]);
}

#[test]
fn a_comment_that_ends_in_a_backslash_depends_on_systemd_s_version() {
    let read = |library: &str| {
        let env = "# was \\\nETCD_NAME=a\n# kept \\\\\nETCD_MAX_WALS=7\n";
        let settings = settings(&[(ENV, env), (library, "")]);
        assert_eq!(settings.value("max-wals"), "7");
        (settings.get("name").is_some(), settings.flaws.len())
    };
    assert_eq!(
        read("/usr/lib/x86_64-linux-gnu/systemd/libsystemd-shared-252.so"),
        (false, 1)
    );
    assert_eq!(
        read("/usr/lib64/systemd/libsystemd-shared-254.5-2.fc39.so"),
        (true, 0)
    );
    assert_eq!(read("/usr/lib/unknown"), (true, 1));
}

#[test]
fn a_masked_unit_counts_unless_another_etcd_took_its_place() {
    let unit = "[Service]\nExecStart=/usr/bin/etcd --listen-client-urls=http://127.0.0.1:2379\n";
    let masked = settings(&[(UNIT, ""), (PACKAGED, unit)]);
    assert_eq!(masked.start.masked_by.as_deref(), Some(UNIT));
    let other = "/etc/systemd/system/my-etcd.service";
    assert_eq!(
        settings(&[(UNIT, ""), (PACKAGED, unit), (other, unit)]).source,
        other
    );
}
