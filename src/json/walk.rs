//! Visits every value of a document that has been checked already, in one pass.

#[cfg(feature = "cluster")]
use super::tokens::unescape;
use super::tokens::{byte, next_stop};
use crate::bytes::is_space;

/// Learns of the values in a document. `Path` is its own way to say where one is.
#[cfg(feature = "cluster")]
pub(crate) trait ValueVisitor {
    type Path: Copy;

    /// The path of a member of the object at `parent`. An array's elements have the array's path.
    fn member(&mut self, parent: Self::Path, name: &[u8]) -> Self::Path;

    /// An object starts. Its members follow.
    fn object(&mut self, path: Self::Path);

    /// A string with its quotes, a number, a boolean or null.
    fn scalar(&mut self, path: Self::Path, text: &[u8]);
}

/// Walks the well-formed value at `at`, or after whitespace there, and gives its end.
#[cfg(feature = "cluster")]
pub(crate) fn walk<V: ValueVisitor>(
    bytes: &[u8],
    at: usize,
    path: V::Path,
    visitor: &mut V,
) -> usize {
    let start = next_token(bytes, at);
    let end = match byte(bytes, start) {
        b'{' => {
            visitor.object(path);
            let mut at = next_token(bytes, start + 1);
            while byte(bytes, at) == b'"' {
                let (name_end, is_escaped) = string_end(bytes, at);
                let unescaped = is_escaped.then(|| unescape(&bytes[at..name_end])).flatten();
                let name =
                    unescaped.as_ref().map_or(&bytes[at + 1..name_end - 1], String::as_bytes);
                let inner = visitor.member(path, name);
                at = next_token(bytes, walk(bytes, name_end, inner, visitor));
            }
            return at + 1;
        }
        b'[' => {
            let mut at = next_token(bytes, start + 1);
            while at < bytes.len() && bytes[at] != b']' {
                at = next_token(bytes, walk(bytes, at, path, visitor));
            }
            return at + 1;
        }
        b'"' => string_end(bytes, start).0,
        _ => scalar_end(bytes, start),
    };
    visitor.scalar(path, &bytes[start..end]);
    end
}

/// Passes over whitespace and separators, which in well-formed text need no check.
#[inline(always)]
pub(super) fn next_token(bytes: &[u8], mut at: usize) -> usize {
    while matches!(byte(bytes, at), b',' | b':') || is_space(byte(bytes, at)) {
        at += 1;
    }
    at
}

/// The offset after the number, boolean or null that starts at `start`.
#[inline(always)]
pub(super) fn scalar_end(bytes: &[u8], start: usize) -> usize {
    let mut end = start + 1;
    while !matches!(byte(bytes, end), b',' | b'}' | b']' | ..=b' ') {
        end += 1;
    }
    end
}

/// The offset after the string that opens at `open`, and whether it holds an escape.
#[inline(always)]
pub(super) fn string_end(bytes: &[u8], open: usize) -> (usize, bool) {
    let (mut at, mut is_escaped) = (open + 1, false);
    loop {
        match next_stop(bytes, at) {
            (backslash, b'\\') => (at, is_escaped) = (backslash + 2, true),
            (close, _) => return (close + 1, is_escaped),
        }
    }
}

#[cfg(all(test, feature = "cluster"))]
mod tests {
    use super::*;

    /// Paths are positions in a list of dotted names.
    struct Lister(Vec<String>, Vec<String>);

    impl ValueVisitor for Lister {
        type Path = usize;

        fn member(&mut self, parent: usize, name: &[u8]) -> usize {
            self.0.push(format!("{}.{}", self.0[parent], str::from_utf8(name).unwrap()));
            self.0.len() - 1
        }

        fn object(&mut self, path: usize) {
            self.scalar(path, b"{");
        }

        fn scalar(&mut self, path: usize, text: &[u8]) {
            self.1.push(format!("{}={}", self.0[path], str::from_utf8(text).unwrap()));
        }
    }

    #[test]
    fn every_value_is_visited_with_its_path() {
        let text = r#"{ "\u0061" : [ 1.5e3 , [], [{"b":"x\"}\\"}, null] ],"":{},"c":true}"#;
        let mut lister = Lister(vec![String::new()], Vec::new());
        assert_eq!(walk(text.as_bytes(), 0, 0, &mut lister), text.len());
        let expected = ["={", ".a=1.5e3", ".a={", r#".a.b="x\"}\\""#, ".a=null", ".={", ".c=true"];
        assert_eq!(lister.1, expected);
    }
}
