//! Where bad records are set aside.

use std::io::{self, Write};

use super::encoding::Storage;

/// Takes the way in which an input is stored, its header if it is a table, and whole records. The
/// texts are in UTF-8.
pub(crate) type Rejects<'a> = dyn FnMut(Storage, &[u8], &[u8]) -> io::Result<()> + Send + 'a;

/// Writes records as their input stores them, so that they can be read again. They are flushed at
/// once, because they may be the only copy.
pub(super) fn to_writer<'a>(mut writer: impl Write + Send + 'a) -> Box<Rejects<'a>> {
    let (mut last_encoding, mut last_header) = (None, Vec::new());
    Box::new(move |Storage { encoding, has_byte_order_mark, .. }, header, records| {
        if last_encoding.replace(encoding) != Some(encoding) && has_byte_order_mark {
            writer.write_all(&encoding.encode("\u{feff}".as_bytes(), encoding)?)?;
        }
        if header != last_header {
            writer.write_all(&encoding.encode(header, encoding)?)?;
            last_header = header.to_vec();
        }
        writer.write_all(&encoding.encode(records, encoding)?)?;
        writer.flush()
    })
}

#[cfg(test)]
mod tests {
    use crate::{Analyser, Input, Inputs};

    #[test]
    fn the_rejects_of_several_inputs_have_one_byte_order_mark() {
        let input = |name| Input::reader(name, "\u{feff}{\"id\":1}\n{\"id\":null}\n".as_bytes());
        let mut rejects = Vec::new();
        let inputs = Inputs::new([input("one"), input("two")]).rejects(&mut rejects);
        assert_eq!(Analyser::default().analyse(inputs).unwrap().rejected, 2);
        assert_eq!(rejects, "\u{feff}{\"id\":null}\n{\"id\":null}\n".as_bytes());
    }
}
