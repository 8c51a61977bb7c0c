//! Users and groups, from the files alone: a static binary cannot load the name service's modules.

use super::disk::Disk;
use crate::formats::settings::Account;

/// A line of `/etc/passwd` or `/etc/group`.
struct Row<'a> {
    name: &'a str,
    id: &'a str,
    /// A user's primary group, or a group's members.
    related: &'a str,
}

/// `user` and the groups are names or numbers. None if one of them is not in the files.
pub fn find(disk: &Disk, user: &str, group: Option<&str>, more: &[String]) -> Option<Account> {
    let users = disk.text("/etc/passwd").unwrap_or_default();
    let groups = disk.text("/etc/group").unwrap_or_default();
    find_in(&users, &groups, user, group, more)
}

pub fn find_in(
    users: &str,
    groups: &str,
    user: &str,
    group: Option<&str>,
    more: &[String],
) -> Option<Account> {
    let unlisted = Row {
        name: user,
        id: user,
        related: "0",
    };
    let user = rows(users)
        .find(|row| row.name == user || row.id == user)
        .unwrap_or(unlisted);
    let has_user = |row: &Row| row.related.split(',').any(|member| member == user.name);

    let mut own_groups = vec![group.unwrap_or(user.related)];
    own_groups.extend(rows(groups).filter(has_user).map(|row| row.id));
    own_groups.extend(more.iter().map(String::as_str));
    let gid = |group: &str| match group.parse() {
        Ok(number) => Some(number),
        Err(_) => rows(groups).find(|row| row.name == group)?.id.parse().ok(),
    };
    Some(Account {
        name: user.name.into(),
        uid: user.id.parse().ok()?,
        gids: own_groups.into_iter().map(gid).collect::<Option<_>>()?,
    })
}

/// For a process or a container, which has these groups and no others.
pub fn numbered(disk: &Disk, uid: u32, gids: Vec<u32>) -> Account {
    let users = disk.text("/etc/passwd").unwrap_or_default();
    let number = uid.to_string();
    let name = match rows(&users).find(|row| row.id == number) {
        Some(row) => row.name.into(),
        None => number,
    };
    Account { name, uid, gids }
}

fn rows(text: &str) -> impl Iterator<Item = Row<'_>> {
    text.lines().filter_map(|line| {
        let mut fields = line.split(':');
        let (name, _password) = (fields.next()?, fields.next()?);
        let (id, related) = (fields.next()?, fields.next()?);
        Some(Row { name, id, related })
    })
}
