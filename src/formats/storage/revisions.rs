//! The rows of the bucket `key`: one for each revision of each key that has not been compacted.

use super::bolt::{Database, Error, Meta};
use super::page::{Claims, Element, KEY_VALUE, MAX_DEPTH, Page, in_page};
use super::source::Source;
use super::window::{self, Window};

/// More than a request can hold, by default.
const MAX_KEY: u64 = 2 << 20;

/// It has no value, only the size.
pub struct Revision<'a> {
    pub main: u64,
    /// The count within one transaction.
    pub sub: u64,
    pub is_deletion: bool,
    pub key: &'a [u8],
    /// 1 for the write that created the key.
    pub version: u64,
    /// Of the whole row.
    pub bytes: u64,
}

pub type Visitor<'a> = &'a mut dyn FnMut(&Revision);

/// A row's name is the revision, `_` and the count, with a `t` after a deletion.
pub fn decode<'w>(
    window: &'w mut Window,
    element: &Element,
    name: &[u8],
) -> Result<Revision<'w>, window::Error> {
    let number = |at: usize| {
        let bytes = name.get(at..).and_then(<[u8]>::first_chunk);
        bytes
            .map(|bytes| u64::from_be_bytes(*bytes))
            .ok_or(window::Error::Malformed)
    };
    let [key, _created, _changed, version, ..] =
        window.message(element.value.clone(), KEY_VALUE)?;
    Ok(Revision {
        main: number(0)?,
        sub: number(9)?,
        is_deletion: name.get(17) == Some(&b't'),
        key: window.head(&key.bytes, MAX_KEY)?,
        version: version.number,
        bytes: element.value.end - element.key.start,
    })
}

/// A page that is yet to be read, with the main revisions that its parent allows it.
struct Pending {
    id: u64,
    lowest: u64,
    highest: u64,
}

/// For a file that does not change and is costly to seek in: each level of the tree is read from front to back.
/// It gives the bytes in the pages that it read.
pub fn in_file_order(source: &dyn Source, visit: Visitor) -> Result<u64, Error> {
    let meta = Meta::newest(source)?;
    let mut window = Window::new(source, meta.page_size.into())?;
    let mut claims = Claims::new(&meta, window.size())?;
    let mut database = Database::open(source)?;
    let Some(root) = database.root_of("key")? else {
        return inline(&mut database, visit).map(|()| 0);
    };
    claims.add(root, meta.root)?;
    let mut level = vec![Pending {
        id: root,
        lowest: 0,
        highest: u64::MAX,
    }];
    for _ in 0..MAX_DEPTH {
        let mut below = Vec::new();
        level.sort_unstable_by_key(|pending| pending.id);
        for pending in &level {
            let page = Page::read(&mut window, &meta, pending.id)?;
            claims.add_overflow(&page)?;
            read_page(&mut window, &page, pending, &mut below, visit)?;
            if !page.is_leaf {
                page.elements
                    .iter()
                    .try_for_each(|element| claims.add(element.child, page.id))?;
            }
        }
        if below.is_empty() {
            return Ok(claims.bytes());
        }
        level = below;
    }
    Err(Error::Malformed { page: root })
}

fn read_page(
    window: &mut Window,
    page: &Page,
    pending: &Pending,
    below: &mut Vec<Pending>,
    visit: Visitor,
) -> Result<(), Error> {
    let mut previous = Vec::new();
    for (index, element) in page.elements.iter().enumerate() {
        let name = window
            .bytes(element.key.clone())
            .map_err(in_page(page.id))?
            .to_vec();
        let main = u64::from_be_bytes(*name.first_chunk().unwrap_or(&[0; 8]));
        if name <= previous || !(pending.lowest..=pending.highest).contains(&main) {
            return Err(Error::Malformed { page: page.id });
        }
        if page.is_leaf {
            visit(&decode(window, element, &name).map_err(in_page(page.id))?);
        } else {
            if index > 0
                && let Some(sibling) = below.last_mut()
            {
                sibling.highest = main;
            }
            below.push(Pending {
                id: element.child,
                lowest: main,
                highest: pending.highest,
            });
        }
        previous = name;
    }
    Ok(())
}

/// A bucket of under a quarter of a page has no page of its own.
fn inline(database: &mut Database, visit: Visitor) -> Result<(), Error> {
    for row in database.rows("key")? {
        let bytes = [&row.key[..], &row.value].concat();
        let (source, name_size) = (&bytes[..], row.key.len() as u64);
        let mut window = Window::new(&source, bytes.len() as u64)?;
        let element = Element {
            key: 0..name_size,
            value: name_size..window.size(),
            is_bucket: false,
            child: 0,
        };
        visit(&decode(&mut window, &element, &row.key).map_err(in_page(row.page))?);
    }
    Ok(())
}
