//! Keeping the password of a URL out of messages, wherever on the command line it was typed.

use std::{env, sync::LazyLock};

use tiebreak::text::quoted;

const SCHEMES: [&str; 4] = ["http", "https", "mongodb", "mongodb+srv"];

static PASSWORDS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let arguments = env::args_os().skip(1);
    arguments.filter_map(|each| password_in(&each.to_string_lossy()).map(str::to_owned)).collect()
});

/// `message` with stars for each password that the arguments have.
pub fn masked(message: &str) -> String {
    PASSWORDS.iter().fold(message.to_owned(), |message, password| mask(&message, password))
}

/// The URL may be mistyped, so this takes all that could be the password.
fn password_in(argument: &str) -> Option<&str> {
    let (login, _) = argument.rsplit_once('@')?;
    let (start, rest) = login.split_once(':')?;
    let start = start.rsplit('=').next()?;
    let is_scheme =
        rest.starts_with("//") || SCHEMES.iter().any(|scheme| start.eq_ignore_ascii_case(scheme));
    let password = if is_scheme { rest.split_once(':')?.1 } else { rest };
    let is_query = start.starts_with('{');
    (!is_query && !password.is_empty()).then_some(password)
}

fn mask(message: &str, password: &str) -> String {
    // A flag's parser may have cut the password at a separator, and quoted any piece.
    let cuts = password.match_indices([':', ',']).map(|(at, _)| at);
    let tails = cuts.clone().map(|at| &password[at + 1..]);
    let tails = [password].into_iter().chain(tails).map(|tail| (format!("{tail}@"), "***@"));
    let heads = cuts.rev().map(|at| (format!(":{}", &password[..at]), ":***"));
    let parts = tails.chain(heads).filter(|(part, _)| part.len() > 1);
    let pieces = password.split([':', ',']).filter(|piece| !piece.is_empty());
    let message = pieces
        .fold(message.to_owned(), |message, piece| message.replace(&quoted(piece), "\"***\""));
    parts.fold(message, |message, (part, stars)| {
        let quoted = quoted(&part);
        let escaped = quoted.strip_prefix('"').and_then(|text| text.strip_suffix('"'));
        message.replace(&part, stars).replace(escaped.unwrap_or(&part), stars)
    })
}
