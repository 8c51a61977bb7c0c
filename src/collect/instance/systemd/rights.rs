//! What a unit lets etcd's process do.

use super::Unit;
use crate::collect::instance::launch::LowPorts;
use crate::formats::settings::start::OpenFiles;

const BIND_SERVICE: &str = "CAP_NET_BIND_SERVICE";

impl Unit<'_> {
    /// `prefixes` are those of `ExecStart`. With `+` systemd sets no limit.
    pub(super) fn open_files(&self, prefixes: &str) -> Option<OpenFiles> {
        if prefixes.contains('+') {
            return None;
        }
        let limit = self.all("LimitNOFILE").pop()?;
        OpenFiles::parse(&limit.text(), limit.source())
    }

    pub(super) fn low_ports(&self, prefixes: &str) -> LowPorts {
        if prefixes.contains('+') {
            return LowPorts::Allowed;
        }
        if self.has_bind_service("CapabilityBoundingSet") == Some(false) {
            return LowPorts::Denied;
        }
        let is_dynamic = self.is_on("DynamicUser");
        let is_root = match self.last("User") {
            Some(user) => user == "root" || user == "0",
            None => !is_dynamic,
        };
        let is_ambient = self.has_bind_service("AmbientCapabilities") == Some(true);
        if is_root || is_ambient || stays_root(prefixes) {
            LowPorts::Allowed
        } else if is_dynamic || self.is_on("NoNewPrivileges") {
            LowPorts::Denied
        } else {
            LowPorts::ByFile
        }
    }

    /// None if the set is not given. Lines add up, one with `~` takes away, and an empty one clears.
    fn has_bind_service(&self, key: &str) -> Option<bool> {
        let mut has = None;
        for directive in self.directives.iter().filter(|own| own.key == key) {
            let text = directive.text().to_uppercase();
            let is_named = text.contains(BIND_SERVICE);
            has = Some(match text.as_str() {
                "" => false,
                "~" => true,
                _ if text.starts_with('~') => has.unwrap_or(true) && !is_named,
                _ => has.unwrap_or(false) || is_named,
            });
        }
        has
    }

    fn is_on(&self, key: &str) -> bool {
        let value = self.last(key).unwrap_or_default().to_lowercase();
        matches!(value.as_str(), "1" | "y" | "yes" | "t" | "true" | "on")
    }
}

/// `+` and `!` keep systemd from changing to `User=`. `!!` does so only on kernels before 4.3.
pub fn stays_root(prefixes: &str) -> bool {
    prefixes.contains('+') || prefixes.matches('!').count() == 1
}
