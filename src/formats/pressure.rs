//! The kernel's accounts of time spent waiting. Each gives a total, in seconds.

/// From `/proc/pressure/*` or a cgroup's `*.pressure`: how long some task was stalled.
pub fn stalled(text: &str) -> Option<f64> {
    let line = text.lines().find(|line| line.starts_with("some "))?;
    Some(number(line.split_once("total=")?.1)? / 1e6)
}

/// From a cgroup's `cpu.stat`, of version 1 or 2.
pub fn throttled(text: &str) -> Option<f64> {
    text.lines().find_map(|line| match line.split_once(' ')? {
        ("throttled_usec", micros) => Some(number(micros)? / 1e6),
        ("throttled_time", nanos) => Some(number(nanos)? / 1e9),
        _ => None,
    })
}

/// From a thread's `schedstat`: how long it was ready to run and had no processor.
pub fn queued(text: &str) -> Option<f64> {
    Some(number(text.split(' ').nth(1)?)? / 1e9)
}

/// From `/proc/PID/cgroup`: the path under a controller of version 1, or with "" the path of version 2.
pub fn cgroup<'a>(text: &'a str, controller: &str) -> Option<&'a str> {
    text.lines().find_map(|line| {
        let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
        let is_wanted = controllers.split(',').any(|name| name == controller);
        // A path that climbs lies outside of our cgroup namespace.
        let is_visible = !path.split('/').any(|part| part == "..");
        (is_wanted && is_visible).then(|| path.trim_start_matches('/'))
    })
}

fn number(text: &str) -> Option<f64> {
    text.trim().parse::<u64>().ok().map(|number| number as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn totals_are_read_in_seconds() {
        let pressure =
            "some avg10=1.00 avg60=0.00 avg300=0.00 total=2500000\nfull avg10=0.00 total=1\n";
        assert_eq!(stalled(pressure), Some(2.5));
        assert_eq!(
            throttled("nr_throttled 3\nthrottled_usec 500000\n"),
            Some(0.5)
        );
        assert_eq!(
            throttled("nr_throttled 3\nthrottled_time 500000000\n"),
            Some(0.5)
        );
        assert_eq!(throttled("usage_usec 7\n"), None);
        assert_eq!(queued("9 3000000000 4\n"), Some(3.0));
        assert_eq!(queued("9 -1 4\n"), None);
    }

    #[test]
    fn the_cgroup_is_found_in_both_versions() {
        let text = "5:cpuset:/other\n3:cpu,cpuacct:/kubepods/a:b\n0::/system.slice/etcd.service\n";
        assert_eq!(cgroup(text, "cpu"), Some("kubepods/a:b"));
        assert_eq!(cgroup(text, ""), Some("system.slice/etcd.service"));
        assert_eq!(cgroup("0::/../../elsewhere\n", ""), None);
    }
}
