//! Signing cursors, so that a changed one is refused before anything is asked of a source.

use std::fmt;

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use super::{Cursor, Error, Result};

const VERSION: u8 = 1;
const TAG_BYTES: usize = 16;
const FEWEST_SECRET_BYTES: usize = 16;

/// Signs cursors with a secret that every process of an application shares.
///
/// ```
/// use tiebreak::{Input, paging::{CursorSigner, Error, FileView, Pager}};
///
/// let input = Input::reader("ids", &br#"{"id":1} {"id":2}"#[..]);
/// let source = FileView::new("ids", "id".parse()?).open(input)?;
/// let unsigned = Pager::new(&source, 1)?.first()?.next.unwrap();
///
/// let pager = Pager::new(&source, 1)?.signed(CursorSigner::new("0f8c2e6b1d4a7935")?);
/// let link = pager.first()?.next.unwrap().to_string();
/// assert_eq!(pager.at(&link.parse()?)?.hits[0].id, "2");
/// assert!(matches!(pager.at(&unsigned), Err(Error::BadSignature)));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
pub struct CursorSigner(Hmac<Sha256>);

impl CursorSigner {
    /// The secret must have at least 16 bytes.
    pub fn new(secret: impl AsRef<[u8]>) -> Result<Self> {
        match Hmac::new_from_slice(secret.as_ref()) {
            Ok(mac) if secret.as_ref().len() >= FEWEST_SECRET_BYTES => Ok(Self(mac)),
            _ => Err(Error::WeakSecret(FEWEST_SECRET_BYTES)),
        }
    }

    pub(crate) fn sign(&self, cursor: &mut Cursor) {
        let tag = self.mac(cursor).finalize().into_bytes();
        cursor.signature = Some([&[VERSION], &tag[..TAG_BYTES]].concat());
    }

    /// Gives the cursor as one that can be trusted.
    pub(crate) fn verify(&self, cursor: &Cursor) -> Result<Cursor> {
        match cursor.signature.as_deref() {
            Some([VERSION, tag @ ..])
                if tag.len() == TAG_BYTES
                    && self.mac(cursor).verify_truncated_left(tag).is_ok() =>
            {
                Ok(Cursor { is_trusted: true, ..cursor.clone() })
            }
            _ => Err(Error::BadSignature),
        }
    }

    /// It covers the cursor's content and not its text, which depends on a compressor's version.
    fn mac(&self, cursor: &Cursor) -> Hmac<Sha256> {
        let (header, body) = cursor.content();
        self.0.clone().chain_update(b"tiebreak cursor").chain_update(header).chain_update(body)
    }
}

impl fmt::Debug for CursorSigner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CursorSigner").finish_non_exhaustive()
    }
}
