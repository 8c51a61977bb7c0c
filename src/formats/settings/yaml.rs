//! YAML as a tree whose nodes know their lines, within limits on depth and on what aliases expand to.

use std::collections::BTreeMap;
use std::rc::Rc;

use yaml_rust2::parser::{Event, Parser};
use yaml_rust2::scanner::TScalarStyle;

const DEEPEST: usize = 32;
/// The most nodes and bytes of text, with every alias written out.
const MAX_NODES: usize = 20_000;
const MAX_TEXT: usize = 2 << 20;
/// The most faulty lines that are left out in order to read the rest.
const MAX_MENDED: usize = 4;

#[derive(Clone, Debug)]
pub struct Node {
    pub line: usize,
    pub value: Rc<Value>,
}

#[derive(Debug)]
pub enum Value {
    /// `is_plain` is false in quotes, where it is text whatever it looks like.
    Scalar {
        text: String,
        is_plain: bool,
    },
    List(Vec<Node>),
    Map(Vec<(Node, Node)>),
}

/// The first document of a file.
#[derive(Debug)]
pub struct Document {
    /// After a syntax error, what the other lines say.
    pub root: Option<Node>,
    /// The first syntax error, with its line.
    pub error: Option<(usize, String)>,
}

/// The error is a limit that was passed, as the rest of a sentence that begins with the path.
pub fn parse(bytes: &[u8]) -> Result<Document, String> {
    let mut text = decode(bytes);
    // Text copied from a web page has these, and the parser would blame some other line.
    let is_key = |key: &str| {
        key.trim()
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || c == '-')
    };
    let pasted = text.lines().position(|line| {
        line.split_once(":\u{a0}")
            .is_some_and(|(key, _)| is_key(key))
    });
    let mut error =
        pasted.map(|index| (index + 1, "a no-break space follows the colon".to_owned()));
    text = if pasted.is_some() {
        text.replace('\u{a0}', " ")
    } else {
        text
    };
    for _ in 0..=MAX_MENDED {
        let mut reader = Reader {
            parser: Parser::new_from_str(&text),
            anchors: BTreeMap::new(),
            size: (0, 0),
        };
        match reader.node(0) {
            Ok(root) => return Ok(Document { root, error }),
            Err(Stop::Limit(why)) => return Err(why),
            Err(Stop::Syntax(line, why)) => {
                error.get_or_insert((line, why));
                text = text
                    .lines()
                    .zip(1..)
                    .flat_map(|(own, number)| [if number == line { "" } else { own }, "\n"])
                    .collect();
            }
        }
    }
    Ok(Document { root: None, error })
}

/// Go's YAML reader takes UTF-8, and UTF-16 after a byte-order mark.
pub fn decode(bytes: &[u8]) -> String {
    let wide = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(
            &rest
                .as_chunks()
                .0
                .iter()
                .copied()
                .map(unit)
                .collect::<Vec<_>>(),
        )
    };
    match bytes {
        [0xff, 0xfe, rest @ ..] => wide(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => wide(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => String::from_utf8_lossy(rest).into_owned(),
    }
}

impl Node {
    /// None for a null, a list or a map.
    pub fn text(&self) -> Option<&str> {
        match &*self.value {
            Value::Scalar { text, .. } if !self.is_null() => Some(text),
            _ => None,
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(&*self.value, Value::Scalar { text, is_plain: true } if ["", "~", "null", "Null", "NULL"].contains(&text.as_str()))
    }

    pub fn items(&self) -> &[Node] {
        if let Value::List(items) = &*self.value {
            items
        } else {
            &[]
        }
    }

    /// With those of merge keys. Of two with one key, the later counts.
    pub fn entries(&self) -> &[(Node, Node)] {
        if let Value::Map(entries) = &*self.value {
            entries
        } else {
            &[]
        }
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entries()
            .iter()
            .rfind(|(own, _)| own.text() == Some(key))
            .map(|(_, value)| value)
    }

    pub fn text_of(&self, key: &str) -> Option<&str> {
        self.get(key)?.text()
    }

    pub fn items_of(&self, key: &str) -> &[Node] {
        self.get(key).map_or(&[], Self::items)
    }
}

enum Stop {
    Syntax(usize, String),
    Limit(String),
}

struct Reader<'a> {
    parser: Parser<std::str::Chars<'a>>,
    anchors: BTreeMap<usize, (Node, (usize, usize))>,
    /// Nodes and bytes so far.
    size: (usize, usize),
}

impl Reader<'_> {
    /// None at the end of a list, a map or the document.
    fn node(&mut self, depth: usize) -> Result<Option<Node>, Stop> {
        let too_deep = || Stop::Limit(format!("is nested more than {DEEPEST} levels deep"));
        if depth > DEEPEST {
            return Err(too_deep());
        }
        let (event, mark) = self
            .parser
            .next_token()
            .map_err(|error| match error.info() {
                why if why.contains("recursion") => too_deep(),
                why => Stop::Syntax(error.marker().line(), why.into()),
            })?;
        let before = self.size;
        let (value, anchor) = match event {
            Event::StreamStart | Event::DocumentStart => return self.node(depth),
            Event::Alias(anchor) => {
                let circular = || Stop::Syntax(mark.line(), "an anchor contains itself".into());
                let (node, size) = self.anchors.get(&anchor).cloned().ok_or_else(circular)?;
                return self.grow(size).map(|()| Some(node));
            }
            Event::Scalar(text, style, anchor, tag) => {
                self.grow((0, text.len()))?;
                let is_plain =
                    style == TScalarStyle::Plain && tag.is_none_or(|tag| tag.suffix != "str");
                (Value::Scalar { text, is_plain }, anchor)
            }
            Event::SequenceStart(anchor, _) => (Value::List(self.children(depth)?), anchor),
            Event::MappingStart(anchor, _) => (Value::Map(pair_up(&self.children(depth)?)), anchor),
            _ => return Ok(None),
        };
        self.grow((1, 0))?;
        let node = Node {
            line: mark.line(),
            value: Rc::new(value),
        };
        if anchor != 0 {
            self.anchors.insert(
                anchor,
                (
                    node.clone(),
                    (self.size.0 - before.0, self.size.1 - before.1),
                ),
            );
        }
        Ok(Some(node))
    }

    fn children(&mut self, depth: usize) -> Result<Vec<Node>, Stop> {
        std::iter::from_fn(|| self.node(depth + 1).transpose()).collect()
    }

    fn grow(&mut self, (nodes, bytes): (usize, usize)) -> Result<(), Stop> {
        self.size = (self.size.0 + nodes, self.size.1 + bytes);
        if self.size.0 > MAX_NODES || self.size.1 > MAX_TEXT {
            let text = crate::base::text::size(MAX_TEXT as u64);
            return Err(Stop::Limit(format!(
                "holds more than {MAX_NODES} YAML nodes or {text} once its aliases are written out"
            )));
        }
        Ok(())
    }
}

fn pair_up(nodes: &[Node]) -> Vec<(Node, Node)> {
    let mut entries = Vec::new();
    for [key, value] in nodes.as_chunks().0 {
        match key.text() {
            Some("<<") => entries.extend(
                value
                    .items()
                    .iter()
                    .rev()
                    .chain([value])
                    .flat_map(Node::entries)
                    .cloned(),
            ),
            _ => entries.push((key.clone(), value.clone())),
        }
    }
    entries
}
