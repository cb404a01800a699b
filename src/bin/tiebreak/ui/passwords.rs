//! Keeping the password of a URL out of messages, wherever on the command line it was typed.

use std::{env, sync::LazyLock};

use tiebreak::text::quoted;

const SCHEMES: [&str; 4] = ["http", "https", "mongodb", "mongodb+srv"];

/// The flags whose values name fields or headers. In `level:asc,@timestamp`, `asc,` is no password.
const FIELD_FLAGS: [&str; 9] = [
    "--sort",
    "--query",
    "--body",
    "--tiebreaker",
    "--id",
    "--field",
    "--map",
    "--routing",
    "--header",
];

static PASSWORDS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let arguments = env::args_os().skip(1).map(|each| each.to_string_lossy().into_owned());
    passwords_in(&arguments.collect::<Vec<_>>())
});

/// `message` with stars for each password that the arguments have.
pub fn masked(message: &str) -> String {
    PASSWORDS.iter().fold(message.to_owned(), |message, password| mask(&message, password))
}

fn passwords_in(arguments: &[String]) -> Vec<String> {
    let mut passwords = Vec::new();
    let mut previous = "";
    for argument in arguments {
        let (flag, value) = match argument.split_once('=') {
            Some((flag, value)) if flag.starts_with("--") => (flag, value),
            _ => (previous, argument.as_str()),
        };
        passwords.extend(password_in(value, FIELD_FLAGS.contains(&flag)).map(str::to_owned));
        previous = argument;
    }
    passwords
}

/// The URL may be mistyped, so this takes all that could be the password. Where a list of fields is
/// expected, it takes a scheme or a path to make the value a URL.
fn password_in(value: &str, names_fields: bool) -> Option<&str> {
    if value.trim_start().starts_with(['{', '[']) {
        return None;
    }
    let (login, place) = value.rsplit_once('@')?;
    let (start, rest) = login.split_once(':')?;
    let has_scheme =
        rest.starts_with("//") || SCHEMES.iter().any(|scheme| start.eq_ignore_ascii_case(scheme));
    if names_fields && !rest.starts_with("//") && !place.contains('/') {
        return None;
    }
    let password = if has_scheme { rest.split_once(':')?.1 } else { rest };
    (!password.is_empty()).then_some(password)
}

/// A flag's parser may have cut the password at a separator, and may repeat any piece of it.
fn mask(message: &str, password: &str) -> String {
    const SEPARATORS: [char; 2] = [':', ','];
    let mut message = message.to_owned();
    for piece in password.split(SEPARATORS).filter(|piece| !piece.is_empty()) {
        message = message.replace(&quoted(piece), "\"***\"");
    }
    // Longer parts go first, or masking a shorter one would leave the rest of a longer one.
    let cuts: Vec<_> = password.match_indices(SEPARATORS).map(|(at, _)| at).collect();
    message = replace_part(&message, &format!("{password}@"), "***@");
    for &cut in &cuts {
        message = replace_part(&message, &format!("{}@", &password[cut + 1..]), "***@");
    }
    for &cut in cuts.iter().rev() {
        message = replace_part(&message, &format!(":{}", &password[..cut]), ":***");
    }
    message
}

/// Replaces `part` both as it is and as it is escaped inside quotes.
fn replace_part(message: &str, part: &str, stars: &str) -> String {
    // The `@` or the `:` alone holds nothing of the password.
    if part.len() == 1 {
        return message.to_owned();
    }
    let quoted = quoted(part);
    let escaped = quoted.strip_prefix('"').and_then(|text| text.strip_suffix('"'));
    message.replace(part, stars).replace(escaped.unwrap_or(part), stars)
}

#[cfg(test)]
mod tests {
    fn passwords_in(line: &str) -> Vec<String> {
        super::passwords_in(&line.split(' ').map(str::to_owned).collect::<Vec<_>>())
    }

    #[test]
    fn fields_with_an_at_sign_are_no_password() {
        for line in [
            "--sort level:asc,@timestamp",
            "--sort=level:desc,event.@timestamp:asc",
            "--sort http:asc,a:desc,@timestamp",
            "--map total:double,@timestamp:date",
            "--query mail:ann@example.com",
            r#"--other {"term":{"mail":"ann@example.com"}}"#,
        ] {
            assert_eq!(passwords_in(line), [""; 0], "{line}");
        }
    }

    #[test]
    fn a_url_has_its_password_found_wherever_it_is() {
        for line in [
            "--sort a:asc,@b me:s3cret@host",
            "--sort http://me:s3cret@host",
            "--sort me:s3cret@host/orders",
            "--to=https://me:s3cret@host/orders",
            "http:/me:s3cret@host",
        ] {
            assert_eq!(passwords_in(line), ["s3cret"], "{line}");
        }
    }
}
