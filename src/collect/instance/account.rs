//! Users and groups, from the files alone: a static binary cannot load the name service's modules.

use super::disk::Disk;
use crate::formats::settings::Account;

/// `user` and the groups are names or numbers. None if one of them is not in the files.
pub fn find(disk: &Disk, user: &str, group: Option<&str>, more: &[String]) -> Option<Account> {
    let (users, groups) = (
        disk.text("/etc/passwd").unwrap_or_default(),
        disk.text("/etc/group").unwrap_or_default(),
    );
    find_in(&users, &groups, user, group, more)
}

pub fn find_in(
    users: &str,
    groups: &str,
    user: &str,
    group: Option<&str>,
    more: &[String],
) -> Option<Account> {
    let gid = |group: &str| {
        group
            .parse()
            .ok()
            .or_else(|| rows(groups).find(|row| row[0] == group)?[2].parse().ok())
    };
    let [name, _, uid, own_group] = match rows(users).find(|row| row[0] == user || row[2] == user) {
        Some(row) => row,
        None => [user, "", user, "0"],
    };
    let joined = rows(groups)
        .filter(|row| row[3].split(',').any(|member| member == name))
        .map(|row| row[2]);
    let all = [group.unwrap_or(own_group)]
        .into_iter()
        .chain(joined)
        .chain(more.iter().map(String::as_str));
    Some(Account {
        name: name.into(),
        uid: uid.parse().ok()?,
        gids: all.map(gid).collect::<Option<_>>()?,
    })
}

/// For a process or a container, which has these groups and no others.
pub fn numbered(disk: &Disk, uid: u32, gids: Vec<u32>) -> Account {
    let (users, number) = (
        disk.text("/etc/passwd").unwrap_or_default(),
        uid.to_string(),
    );
    let name = rows(&users)
        .find(|row| row[2] == number)
        .map_or(number.as_str(), |row| row[0])
        .into();
    Account { name, uid, gids }
}

fn rows(text: &str) -> impl Iterator<Item = [&str; 4]> {
    text.lines()
        .filter_map(|line| line.split(':').take(4).collect::<Vec<_>>().try_into().ok())
}
