//! Documents as lines.

use serde::Serialize;

use super::{Error, Result};
use crate::bytes::push_on_one_line;

/// What each line of an export holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Lines {
    /// `_index` and `_routing` where there are any, `_id` and `_source`.
    #[default]
    Hits,
    /// The document alone.
    Sources,
    /// As `Hits` with an empty `_source`, which spares the server reading it.
    Ids,
}

impl Lines {
    /// Its name in checkpoints.
    pub(super) const fn as_str(self) -> &'static str {
        match self {
            Self::Hits => "hits",
            Self::Sources => "sources",
            Self::Ids => "ids",
        }
    }
}

/// Lines on their way to the output.
#[derive(Default)]
pub(crate) struct Chunk {
    pub bytes: Vec<u8>,
    pub documents: u64,
    lines: Lines,
}

impl Chunk {
    pub fn new(lines: Lines) -> Self {
        Self { lines, ..Self::default() }
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.documents = 0;
    }

    pub fn push(
        &mut self,
        index: Option<&str>,
        id: &(impl Serialize + ToString + ?Sized),
        routing: Option<&str>,
        source: Option<&[u8]>,
    ) -> Result<()> {
        let source = if self.lines == Lines::Ids { Some(&b"{}"[..]) } else { source };
        let source = source.ok_or_else(|| Error::NoSource(id.to_string()))?;
        if self.lines == Lines::Sources {
            push_on_one_line(&mut self.bytes, source);
        } else {
            self.bytes.push(b'{');
            self.push_member(br#""_index":"#, index);
            self.push_member(br#""_id":"#, Some(id));
            self.push_member(br#""_routing":"#, routing);
            self.bytes.extend_from_slice(br#""_source":"#);
            push_on_one_line(&mut self.bytes, source);
            self.bytes.push(b'}');
        }
        self.bytes.push(b'\n');
        self.documents += 1;
        Ok(())
    }

    fn push_member(&mut self, name: &[u8], text: Option<&(impl Serialize + ?Sized)>) {
        if let Some(text) = text {
            self.bytes.extend_from_slice(name);
            serde_json::to_writer(&mut self.bytes, text).expect("a Vec takes any text");
            self.bytes.push(b',');
        }
    }
}
