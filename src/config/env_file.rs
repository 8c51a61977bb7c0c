//! An environment file, read as systemd's `EnvironmentFile=` reads it.

use super::Setting;

/// The assignments in their order.
pub fn parse(path: &str, text: &str) -> Vec<(String, Setting)> {
    let assignment = |(index, line): (usize, &str)| {
        let (name, value) = line.trim().split_once('=').filter(|(name, _)| !name.starts_with(['#', ';']))?;
        let value = value.trim();
        let unquoted = ['"', '\''].iter().find_map(|&quote| value.strip_prefix(quote)?.strip_suffix(quote));
        let setting = Setting { value: unquoted.unwrap_or(value).into(), source: format!("{path}:{}", index + 1) };
        Some((name.trim().to_owned(), setting))
    };
    text.lines().enumerate().filter_map(assignment).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn outer_quotes_and_comments_are_dropped() {
        let found = parse("f", "# A=0\r\nA = \"x y\"\r\nB=a=\"b\"\n");
        let found: Vec<_> =
            found.iter().map(|(name, s)| (name.as_str(), s.value.as_str(), s.source.as_str())).collect();
        assert_eq!(found, [("A", "x y", "f:2"), ("B", "a=\"b\"", "f:3")]);
    }
}
