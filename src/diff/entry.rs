//! What is kept of a document, as bytes that can follow one another in a buffer or a file.
//!
//! An entry is seven 32-bit numbers, a digest, and then five texts. The numbers are the lengths of
//! the texts, the document's size, and whether it is a row. They never outlive the process.

const NUMBERS: usize = 7 * size_of::<u32>();
const HEADER: usize = NUMBERS + size_of::<u128>();

/// A text that is empty is absent.
#[derive(Clone, Copy)]
pub(super) struct Entry<'a> {
    /// What documents are matched by.
    pub id: &'a [u8],
    /// The document's `_id`, if that is another text.
    pub own_id: &'a [u8],
    pub index: &'a [u8],
    pub routing: &'a [u8],
    /// The document as it is written, if it is kept.
    pub json: &'a [u8],
    /// The length of the document, if that was read.
    pub size: u32,
    /// Whether it is a row of a table, whose cells have no types.
    pub is_row: bool,
    /// Equal for documents that are equal. Zero if only ids are compared.
    pub digest: u128,
}

impl<'a> Entry<'a> {
    pub fn write(&self, out: &mut Vec<u8>) {
        let texts = [self.id, self.own_id, self.index, self.routing, self.json];
        // Every reader refuses a record long before it has 4 GB.
        let [id, own_id, index, routing, json] = texts.map(|text| text.len() as u32);
        let numbers = [id, own_id, index, routing, json, self.size, self.is_row.into()];
        out.extend_from_slice(bytemuck::bytes_of(&numbers));
        out.extend_from_slice(&self.digest.to_ne_bytes());
        for text in texts {
            out.extend_from_slice(text);
        }
    }

    /// The entry that `bytes` start with.
    pub fn read(bytes: &'a [u8]) -> Self {
        let [lengths @ .., size, is_row] = numbers(bytes);
        let mut end = HEADER;
        let [id, own_id, index, routing, json] = lengths.map(|length| {
            end += length as usize;
            &bytes[end - length as usize..end]
        });
        let digest = bytemuck::pod_read_unaligned(&bytes[NUMBERS..HEADER]);
        Self { id, own_id, index, routing, json, size, is_row: is_row != 0, digest }
    }

    /// The `_id` that the document has, or that a load would give it.
    pub fn stored_id(&self) -> &'a [u8] {
        if self.own_id.is_empty() { self.id } else { self.own_id }
    }
}

#[inline]
fn numbers(bytes: &[u8]) -> [u32; 7] {
    bytemuck::pod_read_unaligned(&bytes[..NUMBERS])
}

/// The id of the entry that `bytes` start with.
#[inline]
pub(super) fn id_of(bytes: &[u8]) -> &[u8] {
    &bytes[HEADER..][..numbers(bytes)[0] as usize]
}

/// The bytes of the entry that `bytes` start with.
#[inline]
pub(super) fn first_of(bytes: &[u8]) -> &[u8] {
    let texts: usize = numbers(bytes)[..5].iter().map(|&length| length as usize).sum();
    &bytes[..HEADER + texts]
}

/// The bytes of each entry in a buffer.
pub(super) fn split(mut bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let entry = (!bytes.is_empty()).then(|| first_of(bytes))?;
        bytes = &bytes[entry.len()..];
        Some(entry)
    })
}

/// One of an entry's texts, all of which were written from strings.
pub(super) fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}
