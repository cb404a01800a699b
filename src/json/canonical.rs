//! One text for each JSON value, so that two values are equal exactly when their texts are.
//!
//! The text has no white space, members are in the order of their names, strings have only the
//! escapes that they need, and numbers are rewritten digit by digit, never through a float.

use std::ops::Range;

use super::{
    MAX_NESTING, push_string,
    tokens::{byte, unescape},
    walk::{next_token, scalar_end, string_end},
};

/// A number that would need more zeros than this around its digits is written with an exponent.
const MOST_ZEROS: usize = 32;

/// Writes canonical texts, and keeps its buffers from one to the next.
#[derive(Default)]
pub(crate) struct Canonical {
    text: Vec<u8>,
    /// Those of the open objects.
    members: Vec<Member>,
    unsorted: Vec<u8>,
}

/// Where a member is in the text.
struct Member {
    /// The first bytes of its name, which decide most comparisons.
    head: u32,
    name: Range<usize>,
    end: usize,
}

impl Canonical {
    /// A dotted path in the form that [`of`](Self::of) takes.
    pub fn path(field: &str) -> Vec<u8> {
        let mut quoted = Vec::new();
        push_string(&mut quoted, field);
        quoted[1..quoted.len() - 1].to_vec()
    }

    /// The text of a well-formed value, without the members at the paths in `ignored`. A path finds
    /// nested and dotted names alike, and goes through arrays.
    pub fn of(&mut self, json: &[u8], ignored: &[Vec<u8>]) -> &[u8] {
        self.text.clear();
        self.value(json, 0, ignored, 0);
        &self.text
    }

    /// Appends the value at `at`, and gives its end.
    #[inline(always)]
    fn value(&mut self, json: &[u8], at: usize, ignored: &[Vec<u8>], depth: usize) -> usize {
        let start = next_token(json, at);
        match byte(json, start) {
            // No reader lets such a value through. This only guards the stack.
            b'{' | b'[' if depth > MAX_NESTING => {
                self.text.extend_from_slice(&json[start..]);
                json.len()
            }
            b'{' => self.object(json, start, ignored, depth + 1),
            b'[' => self.array(json, start, ignored, depth + 1),
            b'"' => self.string(json, start),
            first => {
                let end = scalar_end(json, start);
                let token = json.get(start..end).unwrap_or_default();
                if matches!(first, b'-' | b'0'..=b'9') {
                    push_number(&mut self.text, token);
                } else {
                    self.text.extend_from_slice(token);
                }
                end
            }
        }
    }

    fn array(&mut self, json: &[u8], open: usize, ignored: &[Vec<u8>], depth: usize) -> usize {
        self.text.push(b'[');
        let mut at = next_token(json, open + 1);
        while !matches!(byte(json, at), b']' | 0) {
            at = next_token(json, self.value(json, at, ignored, depth));
            self.text.push(b',');
        }
        self.close(b']');
        at + 1
    }

    fn object(&mut self, json: &[u8], open: usize, ignored: &[Vec<u8>], depth: usize) -> usize {
        self.text.push(b'{');
        let first_member = self.members.len();
        let mut at = next_token(json, open + 1);
        while byte(json, at) == b'"' {
            let start = self.text.len();
            at = self.string(json, at);
            let name = start + 1..self.text.len() - 1;
            let (is_ignored, ignored_inside) = follow(ignored, &self.text[name.clone()]);
            self.text.push(b':');
            let value = self.text.len();
            at = next_token(json, self.value(json, at, &ignored_inside, depth));
            // An object that holds only ignored members is as good as absent.
            if is_ignored || !ignored_inside.is_empty() && self.text[value..] == *b"{}" {
                self.text.truncate(start);
            } else {
                self.text.push(b',');
                let initial = |at| self.text[name.clone()].get(at).copied().unwrap_or(0);
                let head = u32::from_be_bytes([0, 1, 2, 3].map(initial));
                self.members.push(Member { head, name, end: self.text.len() });
            }
        }
        self.sort_members(first_member);
        self.members.truncate(first_member);
        self.close(b'}');
        at + 1
    }

    fn sort_members(&mut self, first_member: usize) {
        let members = &mut self.members[first_member..];
        let [first, _, ..] = &*members else { return };
        let start = first.name.start - 1;
        let name = |member: &Member| &self.text[member.name.clone()];
        members.sort_by(|a, b| a.head.cmp(&b.head).then_with(|| name(a).cmp(name(b))));
        self.unsorted.clear();
        self.unsorted.extend_from_slice(&self.text[start..]);
        self.text.truncate(start);
        for Member { name, end, .. } in members {
            self.text.extend_from_slice(&self.unsorted[name.start - 1 - start..*end - start]);
        }
    }

    #[inline(always)]
    fn string(&mut self, json: &[u8], open: usize) -> usize {
        let (end, is_escaped) = string_end(json, open);
        let written = json.get(open..end).unwrap_or(b"\"\"");
        if is_escaped && let Some(text) = unescape(written) {
            push_string(&mut self.text, &text);
        } else {
            self.text.extend_from_slice(written);
        }
        end
    }

    fn close(&mut self, bracket: u8) {
        self.text.pop_if(|last| *last == b',');
        self.text.push(bracket);
    }
}

/// Whether one of the paths takes in the member `name`, and the rest of those that lead into it.
#[inline(always)]
fn follow(paths: &[Vec<u8>], name: &[u8]) -> (bool, Vec<Vec<u8>>) {
    let mut inside = Vec::new();
    for path in paths.iter().filter(|path| path.first() == name.first()) {
        if let Some([] | [b'.', ..]) = name.strip_prefix(&path[..]) {
            return (true, Vec::new());
        }
        if let Some([b'.', rest @ ..]) = path.strip_prefix(name) {
            inside.push(rest.to_vec());
        }
    }
    (false, inside)
}

fn push_number(out: &mut Vec<u8>, token: &[u8]) {
    let exponent_at = token.iter().position(|byte| matches!(byte, b'e' | b'E'));
    if exponent_at.is_none() && token.len() <= MOST_ZEROS {
        let mut plain = token;
        if token.ends_with(b"0") && token.contains(&b'.') {
            plain = without_last_zeros(token);
            plain = plain.strip_suffix(b".").unwrap_or(plain);
        }
        out.extend_from_slice(if plain == b"-0" { b"0" } else { plain });
        return;
    }
    let (mantissa, exponent) = token.split_at(exponent_at.unwrap_or(token.len()));
    let exponent = match exponent {
        [] => Some(0),
        [_, digits @ ..] => str::from_utf8(digits).ok().and_then(|text| text.parse::<i64>().ok()),
    };
    match exponent {
        Some(exponent) => push_scaled(out, mantissa, exponent),
        // With an exponent past 64 bits, a number equals only the same text.
        None => out.extend_from_slice(token),
    }
}

/// Appends `mantissa` times ten to the power of `exponent`.
fn push_scaled(out: &mut Vec<u8>, mantissa: &[u8], exponent: i64) {
    let unsigned = mantissa.strip_prefix(b"-").unwrap_or(mantissa);
    let whole_digits = unsigned.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let all: Vec<u8> = unsigned.iter().copied().filter(u8::is_ascii_digit).collect();
    let first_zeros = all.iter().take_while(|&&digit| digit == b'0').count();
    let digits = without_last_zeros(&all[first_zeros..]);
    if digits.is_empty() {
        out.push(b'0');
        return;
    }
    if unsigned.len() < mantissa.len() {
        out.push(b'-');
    }
    // How many of the digits stand before the point.
    let point = i128::from(exponent) + whole_digits as i128 - first_zeros as i128;
    let last_zeros = point - digits.len() as i128;
    if last_zeros.max(-point) > MOST_ZEROS as i128 {
        out.extend_from_slice(digits);
        out.extend_from_slice(format!("e{last_zeros}").as_bytes());
    } else if last_zeros >= 0 {
        out.extend_from_slice(digits);
        out.resize(out.len() + last_zeros as usize, b'0');
    } else if point > 0 {
        let (whole, fraction) = digits.split_at(point as usize);
        out.extend([whole, b".", fraction].concat());
    } else {
        out.extend_from_slice(b"0.");
        out.resize(out.len() + point.unsigned_abs() as usize, b'0');
        out.extend_from_slice(digits);
    }
}

fn without_last_zeros(digits: &[u8]) -> &[u8] {
    &digits[..digits.iter().rposition(|&digit| digit != b'0').map_or(0, |last| last + 1)]
}

#[cfg(test)]
mod tests {
    use super::Canonical;

    fn canonical(json: &str, ignored: &[&str]) -> String {
        let ignored: Vec<_> = ignored.iter().map(|field| Canonical::path(field)).collect();
        String::from_utf8(Canonical::default().of(json.as_bytes(), &ignored).to_vec()).unwrap()
    }

    #[test]
    fn each_number_has_one_text_and_keeps_every_digit() {
        let long = format!("1{}", "0".repeat(40));
        let cases: [(&str, &[&str]); 10] = [
            ("1", &["1", "1.0", "1e0", "10E-1", "0.001e+3"]),
            ("100", &["100", "100.00", "1e2"]),
            ("-1.1", &["-1.10", "-11e-1"]),
            ("0", &["0", "-0", "-0.0", "0e99", "-0.00E-5"]),
            ("0.0012", &["0.00120", "12e-4"]),
            ("9007199254740993", &["9007199254740993", "9.007199254740993e15"]),
            ("1e40", &[&long, "10e39"]),
            ("1e400", &["1E+400", "0.1e401"]),
            ("15e-401", &["1.5e-400"]),
            ("1e99999999999999999999", &["1e99999999999999999999"]),
        ];
        for (expected, forms) in cases {
            for form in forms {
                assert_eq!(canonical(form, &[]), expected, "{form}");
            }
        }
    }

    #[test]
    fn members_are_sorted_and_escapes_resolved() {
        let json =
            r#"{ "b": [2, 1, {"y":"\u00e9\/\n", "x":[]}], "\u0061": null, "":{}, "c":"\ud800,"}"#;
        let expected = r#"{"":{},"a":null,"b":[2,1,{"x":[],"y":"é/\n"}],"c":"\ud800,"}"#;
        assert_eq!(canonical(json, &[]), expected);
    }

    #[test]
    fn a_path_finds_nested_and_dotted_names() {
        let json =
            r#"{"a":{"b":1},"a.b":2,"a.b.c":3,"a.bc":4,"l":[{"m":5,"n":6}],"x":{"a":{"b":7}}}"#;
        assert_eq!(
            canonical(json, &["a.b", "l.m"]),
            r#"{"a.bc":4,"l":[{"n":6}],"x":{"a":{"b":7}}}"#
        );
    }
}
