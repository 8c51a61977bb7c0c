//! Just enough of bbolt's file format to list a small top-level bucket. Numbers are in the machine's byte order.

/// Fills the buffer from an offset, or fails.
pub type ReadAt<'a> = &'a dyn Fn(u64, &mut [u8]) -> Option<()>;
pub type Pair = (Vec<u8>, Vec<u8>);

/// The most bytes that are read and copied. It also ends a walk through pages that form a loop.
const BUDGET: usize = 4 << 20;
/// The size of a page's header, of each element after it, and of a bucket's header.
const SLOT: usize = 16;
pub const MAGIC: u32 = 0xed0c_daed;
pub const BRANCH: u16 = 1;
pub const LEAF: u16 = 2;

pub struct Database<'a> {
    read_at: ReadAt<'a>,
    meta: Meta,
    budget: usize,
}

struct Meta {
    page_size: u32,
    root: u64,
    transaction: u64,
}

impl<'a> Database<'a> {
    /// Commits alternate between the first two pages. The later of those that are whole counts.
    pub fn open(read_at: ReadAt<'a>) -> Option<Self> {
        let first = Meta::read(read_at, 0)?;
        let second = Meta::read(read_at, first.page_size.into());
        let meta = second
            .filter(|second| second.transaction > first.transaction)
            .unwrap_or(first);
        Some(Self {
            read_at,
            meta,
            budget: BUDGET,
        })
    }

    /// The keys and values of a bucket, in order.
    pub fn bucket(&mut self, name: &str) -> Option<Vec<Pair>> {
        let (_, header) = self
            .buckets()?
            .into_iter()
            .find(|(key, _)| key == name.as_bytes())?;
        let top = self.top_page(&header)?;
        self.walk(top)
    }

    /// Whether a bucket is empty or does not exist. It reads one page of it, however large it is.
    pub fn is_empty(&mut self, name: &str) -> Option<bool> {
        let Some((_, header)) = self
            .buckets()?
            .into_iter()
            .find(|(key, _)| key == name.as_bytes())
        else {
            return Some(true);
        };
        Some(u16::from_ne_bytes(at(&self.top_page(&header)?, 10)?) == 0)
    }

    fn buckets(&mut self) -> Option<Vec<Pair>> {
        let root = self.page(self.meta.root)?;
        self.walk(root)
    }

    /// A small bucket has its one page right after its header.
    fn top_page(&mut self, header: &[u8]) -> Option<Vec<u8>> {
        match u64::from_ne_bytes(at(header, 0)?) {
            0 => Some(header.get(SLOT..)?.to_vec()),
            id => self.page(id),
        }
    }

    fn walk(&mut self, top: Vec<u8>) -> Option<Vec<Pair>> {
        let (mut pairs, mut pending) = (Vec::new(), vec![top]);
        while let Some(page) = pending.pop() {
            let (kind, count) = (
                u16::from_ne_bytes(at(&page, 8)?),
                u16::from_ne_bytes(at(&page, 10)?),
            );
            let elements = (1..=usize::from(count)).map(|index| page.get(index * SLOT..));
            match kind {
                BRANCH => {
                    for element in elements.rev() {
                        pending.push(self.page(u64::from_ne_bytes(at(element?, 8)?))?);
                    }
                }
                LEAF => {
                    for element in elements {
                        pairs.push(self.pair(element?)?);
                    }
                }
                _ => return None,
            }
        }
        Some(pairs)
    }

    /// An element gives the distance from itself to its key, and the sizes of the key and of the value after it.
    fn pair(&mut self, element: &[u8]) -> Option<Pair> {
        let number = |offset| usize::try_from(u32::from_ne_bytes(at(element, offset)?)).ok();
        let (key, rest) = element.get(number(4)?..)?.split_at_checked(number(8)?)?;
        let value = rest.get(..number(12)?)?;
        self.budget = self.budget.checked_sub(SLOT + key.len() + value.len())?;
        Some((key.to_vec(), value.to_vec()))
    }

    /// A page, with those that it overflows into.
    fn page(&mut self, id: u64) -> Option<Vec<u8>> {
        let (size, mut header) = (u64::from(self.meta.page_size), [0; SLOT]);
        let offset = id.checked_mul(size)?;
        (self.read_at)(offset, &mut header)
            .filter(|()| at(&header, 0) == Some(id.to_ne_bytes()))?;
        let length =
            usize::try_from((u64::from(u32::from_ne_bytes(at(&header, 12)?)) + 1) * size).ok()?;
        self.budget = self.budget.checked_sub(length)?;
        let mut page = vec![0; length];
        (self.read_at)(offset, &mut page).map(|()| page)
    }
}

impl Meta {
    fn read(read_at: ReadAt, offset: u64) -> Option<Self> {
        let mut bytes = [0; 64];
        read_at(offset + SLOT as u64, &mut bytes)?;
        let short = |offset| at(&bytes, offset).map(u32::from_ne_bytes);
        let long = |offset| at(&bytes, offset).map(u64::from_ne_bytes);
        let meta = Self {
            page_size: short(8)?,
            root: long(16)?,
            transaction: long(48)?,
        };
        let is_whole = short(0)? == MAGIC && short(4)? == 2 && long(56)? == fnv1a(&bytes[..56]);
        (is_whole && (512..=1 << 20).contains(&meta.page_size)).then_some(meta)
    }
}

fn at<const N: usize>(bytes: &[u8], offset: usize) -> Option<[u8; N]> {
    bytes.get(offset..)?.first_chunk().copied()
}

pub fn fnv1a(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3)
    })
}
