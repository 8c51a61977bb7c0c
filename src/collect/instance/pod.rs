//! A static pod's manifest, as kubeadm and RKE2 write one.

use super::disk::Disk;
use super::launch::{Launch, Mount, Root};
use super::{account, command};
use crate::formats::settings::shell::{MAX_EXPANDED, Word};
use crate::formats::settings::yaml::{self, Node};
use crate::formats::settings::{Log, Program, config_file};

/// The etcd container, and the command that it runs.
#[derive(Debug)]
pub struct Pod {
    pub launch: Launch,
    pub command: Vec<Word>,
    /// The user and the groups.
    ids: Option<(u32, Vec<u32>)>,
}

/// The error is a limit that the file passes, or that it has no etcd.
pub fn parse(path: &str, bytes: &[u8]) -> Result<Pod, String> {
    let document = yaml::parse(bytes)?;
    let mut launch = Launch::of(path);
    if let Some((line, why)) = &document.error {
        launch
            .flaws
            .push(config_file::syntax_error(path, *line, why));
        launch.gap = Some(format!("{path} is not valid YAML"));
    }
    let spec = document.root.as_ref().and_then(|root| root.get("spec"));
    let containers = spec.map_or(&[][..], |spec| spec.items_of("containers"));
    let is_named = |container: &&Node| container.text_of("name").is_some_and(command::is_etcd);
    let has_image = |container: &&Node| {
        container
            .text_of("image")
            .is_some_and(|image| image.contains("etcd"))
    };
    let container = containers
        .iter()
        .find(is_named)
        .or_else(|| containers.iter().find(has_image));
    let Some((spec, container)) = spec.zip(container) else {
        let broken = Pod {
            launch,
            command: vec![Word::new("etcd", path)],
            ids: None,
        };
        return document
            .error
            .map(|_| broken)
            .ok_or_else(|| "has no etcd container".into());
    };

    let at = |node: &Node| format!("{path}:{}", node.line);
    let mut room = MAX_EXPANDED;
    for variable in container.items_of("env") {
        let Some(name) = variable.text_of("name") else {
            continue;
        };
        let is_referred = variable.get("valueFrom").is_some();
        let value = variable.text_of("value").map_or_else(
            || {
                if is_referred {
                    format!("$({name})")
                } else {
                    String::new()
                }
            },
            Into::into,
        );
        let word = Word::new(
            format!("{name}={value}"),
            at(variable.get("value").unwrap_or(variable)),
        );
        let word = expand(
            &launch,
            Word {
                is_known: !is_referred,
                ..word
            },
            &mut room,
        );
        launch.assign(&word);
    }
    let mut command = Vec::new();
    if container.items_of("command").is_empty() {
        command.extend(
            container
                .items_of("args")
                .first()
                .and_then(Node::text)
                .is_none_or(|first| first.starts_with('-'))
                .then(|| Word::new("etcd", path)),
        );
    }
    for item in container
        .items_of("command")
        .iter()
        .chain(container.items_of("args"))
    {
        match item.text() {
            Some(text) => command.push(expand(&launch, Word::new(text, at(item)), &mut room)),
            None if item.is_null() => command.push(Word::new("", at(item))),
            None => launch.flaws.push(crate::formats::settings::Flaw::refused(
                at(item),
                "the kubelet refuses an argument that is not text",
                "write it as --flag=value",
            )),
        }
    }

    let mount = |mount: &Node| {
        let volume = spec
            .items_of("volumes")
            .iter()
            .find(|volume| volume.text_of("name") == mount.text_of("name"));
        let host = volume.and_then(|volume| volume.get("hostPath")?.text_of("path"));
        let host =
            host.map(|host| format!("{host}/{}", mount.text_of("subPath").unwrap_or_default()));
        Some(Mount::new(mount.text_of("mountPath")?, host.as_deref()))
    };
    launch.root = Root::Mounts(
        container
            .items_of("volumeMounts")
            .iter()
            .take(256)
            .filter_map(mount)
            .collect(),
    );
    launch.directory = container.text_of("workingDir").map(Into::into);
    launch.program = container
        .text_of("image")
        .map(|image| Program::Image(image.into()));
    let metadata = |key| document.root.as_ref()?.get("metadata")?.text_of(key);
    launch.log = metadata("name")
        .zip(container.text_of("name"))
        .map(|(name, container)| Log::Pod {
            namespace: metadata("namespace").unwrap_or("default").into(),
            name: name.into(),
            container: container.into(),
        });

    let number = |node: &Node| node.text()?.parse().ok();
    let id = |key| {
        [container, spec]
            .iter()
            .find_map(|owner| number(owner.get("securityContext")?.get(key)?))
    };
    let more = spec
        .get("securityContext")
        .map_or(&[][..], |context| context.items_of("supplementalGroups"));
    let gids = [id("runAsGroup").unwrap_or(0)]
        .into_iter()
        .chain(id("fsGroup"))
        .chain(more.iter().filter_map(number));
    Ok(Pod {
        ids: Some((id("runAsUser").unwrap_or(0), gids.collect())),
        launch,
        command,
    })
}

impl Pod {
    pub fn follow(mut self, disk: &Disk) -> Result<Option<Launch>, super::disk::Unread> {
        self.launch.user = self
            .ids
            .map(|(uid, gids)| account::numbered(disk, uid, gids));
        command::follow(disk, self.launch, self.command)
    }
}

/// Fills in `$(NAME)`, which the kubelet leaves alone unless the container has that variable.
fn expand(launch: &Launch, mut word: Word, room: &mut usize) -> Word {
    let text = std::mem::take(&mut word.text);
    let mut parts = text.split("$(");
    word.text.extend(parts.next());
    for part in parts {
        let reference = part
            .split_once(')')
            .filter(|(name, _)| !launch.unresolved.contains(*name));
        match reference.and_then(|(name, rest)| Some((&launch.environment.get(name)?.value, rest)))
        {
            Some((value, rest)) if value.len() <= *room => {
                *room -= value.len();
                word.text.extend([value, rest]);
            }
            _ => {
                word.text.extend(["$(", part]);
                word.is_known = false;
            }
        }
    }
    word
}
