//! The connection flags of a command's second server.
//!
//! They are made from [`ConnectionFlags`] by adding a prefix, so `--user` and `TIEBREAK_USER` become
//! `--b-user` and `TIEBREAK_B_USER`, and a new flag gets its twin with no work here. What was given
//! for one server is never sent to another.

use std::{env, ffi::OsString, marker::PhantomData};

use clap::{Arg, ArgMatches, Args, Command, FromArgMatches, parser::ValueSource};
use tiebreak::cluster::Address;

use super::{connection::ConnectionFlags, without_empty_variable};

/// The flags that say nothing about a server or an account, and so hold for both.
const SHARED: [&str; 3] = ["timeout", "retries", "gzip"];

/// What a command calls its second server.
pub trait Side {
    /// The first word of its flags.
    const PREFIX: &'static str;
    /// Its name in the help.
    const NAME: &'static str;
}

/// Flatten it into a command before that command's [`ConnectionFlags`]. Parsing those uses up the
/// values of the shared flags.
pub struct SecondConnection<S> {
    flags: ConnectionFlags,
    has_flag: bool,
    side: PhantomData<S>,
}

impl<S: Side> SecondConnection<S> {
    /// Whether one of these flags is on the command line.
    pub fn has_flag(&self) -> bool {
        self.has_flag
    }

    /// The flags for reaching `url`. `first` are the flags without a prefix, and `first_url` is what
    /// they are for, unless that is a file.
    ///
    /// They are used here too only if nothing was given for this side, and there is no other server.
    pub fn flags_for<'a>(
        &'a self,
        url: &str,
        first: &'a ConnectionFlags,
        first_url: Option<&str>,
    ) -> &'a ConnectionFlags {
        let prefix = variable_for::<S>("TIEBREAK_");
        let has_variable = env::vars_os()
            .any(|(name, value)| name.to_string_lossy().starts_with(&prefix) && !value.is_empty());
        let is_only_server = first_url.is_none_or(|first_url| are_on_one_server(first_url, url));
        if is_only_server && !self.has_flag && !has_variable { first } else { &self.flags }
    }
}

fn are_on_one_server(first: &str, second: &str) -> bool {
    server_of(first).is_some_and(|server| Some(server) == server_of(second))
}

/// A URL without its account, and without its index or database.
fn server_of(url: &str) -> Option<String> {
    match url.split_once("://") {
        // A plain name is an index in the cluster of TIEBREAK_URL or of the Cloud id.
        None => Some(String::new()),
        Some((scheme, rest)) if scheme.starts_with("mongodb") => {
            let hosts = rest.split(['/', '?']).next()?.rsplit('@').next()?;
            Some(format!("{scheme}://{hosts}"))
        }
        Some(_) => Some(Address::with_index(url).ok()?.0.to_string()),
    }
}

fn variable_for<S: Side>(text: &str) -> String {
    text.replace("TIEBREAK_", &format!("TIEBREAK_{}_", S::PREFIX.to_uppercase()))
}

/// The flag's name with the prefix. clap takes only names that last as long as the program.
fn name_for<S: Side>(flag: &Arg) -> &'static str {
    format!("{}-{}", S::PREFIX, flag.get_long().unwrap_or_default()).leak()
}

fn is_shared(flag: &Arg) -> bool {
    SHARED.contains(&flag.get_id().as_str())
}

fn first_side() -> Command {
    ConnectionFlags::augment_args(Command::new("tiebreak").no_binary_name(true))
}

impl<S: Side> Args for SecondConnection<S> {
    /// These only collect the values. They are checked when they are parsed as [`ConnectionFlags`].
    fn augment_args(mut command: Command) -> Command {
        let heading: &str = format!("Connection to {}", S::NAME).leak();
        for flag in first_side().get_arguments().filter(|flag| !is_shared(flag)) {
            let mut help = format!("As --{}, for {}", flag.get_long().unwrap_or_default(), S::NAME);
            if let Some(variable) = variable_of(flag) {
                help += &format!(" [env: {}]", variable_for::<S>(&variable));
            }
            let name = name_for::<S>(flag);
            let mut twin = Arg::new(name).long(name).action(flag.get_action().clone());
            if flag.get_action().takes_values() {
                twin = twin
                    .value_names(flag.get_value_names().unwrap_or_default())
                    .value_parser(clap::value_parser!(OsString))
                    .allow_hyphen_values(flag.is_allow_hyphen_values_set());
            }
            command = command.arg(twin.help(help).help_heading(heading).hide_short_help(true));
        }
        command
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

/// The variable that stands for a flag: one that clap reads, or one that its help names.
fn variable_of(flag: &Arg) -> Option<String> {
    if let Some(variable) = flag.get_env() {
        return Some(variable.to_string_lossy().into_owned());
    }
    let help = flag.get_help()?.to_string();
    Some(help.split_once("[env: ")?.1.split_once(']')?.0.to_owned())
}

impl<S: Side> FromArgMatches for SecondConnection<S> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let parser = first_side().mut_args(|flag| {
            if is_shared(&flag) {
                return flag;
            }
            let name = name_for::<S>(&flag);
            match flag.get_env().map(|name| variable_for::<S>(&name.to_string_lossy())) {
                Some(variable) => without_empty_variable(flag.long(name).env(&*variable.leak())),
                None => flag.long(name),
            }
        });
        let (mut words, mut has_flag) = (Vec::new(), false);
        for flag in parser.get_arguments() {
            let name = flag.get_long().unwrap_or_default();
            let id = if is_shared(flag) { flag.get_id().as_str() } else { name };
            if matches.value_source(id) != Some(ValueSource::CommandLine) {
                continue;
            }
            has_flag |= !is_shared(flag);
            for value in matches.get_raw(id).into_iter().flatten() {
                let mut word = OsString::from(format!("--{name}"));
                if flag.get_action().takes_values() {
                    word.extend(["=".as_ref(), value]);
                }
                words.push(word);
            }
        }
        let mut flags = ConnectionFlags::from_arg_matches(&parser.try_get_matches_from(words)?)?;
        flags.variable_prefix = Some(variable_for::<S>("TIEBREAK_"));
        Ok(Self { flags, has_flag, side: PhantomData })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    struct B;

    impl Side for B {
        const PREFIX: &'static str = "b";
        const NAME: &'static str = "B";
    }

    #[derive(Parser)]
    struct Both {
        #[command(flatten)]
        first: ConnectionFlags,
        #[command(flatten)]
        second: SecondConnection<B>,
    }

    fn shares(flags: &str, first_url: Option<&str>, url: &str) -> bool {
        let both = Both::try_parse_from(format!("tiebreak {flags}").split(' ')).unwrap();
        std::ptr::eq(both.second.flags_for(url, &both.first, first_url), &both.first)
    }

    #[test]
    fn the_first_flags_reach_no_other_server() {
        let first = Some("https://one:9200/a");
        assert!(shares("--token t --gzip --timeout 5", first, "https://one:9200/b"));
        assert!(shares("--token t", None, "https://two/b"));
        assert!(!shares("--token t --b-token -u", first, "https://one:9200/b"));
        assert!(!shares("--token t --b-aws-sigv4", None, "https://two/b"));
        for url in [
            "http://one:9200/b",
            "https://one/b",
            "https://one:9200/x/b",
            "b",
            "mongodb://one:9200/b",
        ] {
            assert!(!shares("--token t", first, url), "{url}");
        }
        assert!(shares("--user u", Some("mongodb://h/a?x=/@"), "mongodb://v@h/b"));
        assert!(!shares("--user u", Some("mongodb://h/a"), "mongodb://i/b?x=@h"));
    }

    #[test]
    fn a_twin_is_checked_as_its_flag_is() {
        let words = ["tiebreak", "--b-token", "t", "--b-user", "u"];
        let error = Both::try_parse_from(words).err().unwrap().to_string();
        assert!(error.contains("--b-token") && error.contains("--b-user"), "{error}");
    }
}
