//! What holds for the help of every command.

use std::collections::BTreeMap;

use clap::{CommandFactory, Parser};

use crate::Cli;

#[test]
fn every_command_shows_examples_that_parse() {
    let root = Cli::command();
    for command in root.get_subcommands().chain([&root]) {
        let (name, help) = (command.get_name(), command.clone().render_long_help().to_string());
        assert!(help.contains("\nExample"), "{name}");
        let examples = command.get_after_help().unwrap().to_string();
        let lines = Vec::from_iter(examples.lines().skip(1));
        assert!(!lines.is_empty(), "{name}");
        for line in lines {
            let words = Vec::from_iter(line.split_whitespace().take_while(|&word| word != ">"));
            assert!(words[..2].contains(&name), "{name}: {line}");
            Cli::try_parse_from(words).unwrap_or_else(|error| panic!("{line}: {error}"));
        }
    }
}

/// A command may add to a flag's description, and give it a default of its own.
#[test]
fn a_flag_has_one_form_and_one_meaning_in_every_command() {
    let mut root = Cli::command().disable_help_subcommand(true);
    root.build();
    let mut uses = BTreeMap::<_, Vec<_>>::new();
    let mut letters = BTreeMap::new();
    for flag in root.get_subcommands().flat_map(clap::Command::get_arguments) {
        let Some(name) = flag.get_long().filter(|&name| name != "help") else { continue };
        let help = flag.get_help().unwrap_or_else(|| panic!("--{name} has no help")).to_string();
        let meaning = help.split([';', ':', '[']).next().unwrap().trim().to_owned();
        let form = (flag.get_short(), flag.get_value_names(), flag.get_env());
        uses.entry(name).or_default().push((meaning, form));
        if let Some(letter) = flag.get_short() {
            assert_eq!(*letters.entry(letter).or_insert(name), name, "-{letter}");
        }
    }
    assert!(uses["json"].len() > 1);
    uses.retain(|_, uses| {
        let (shortest, form) = uses.iter().min_by_key(|(meaning, _)| meaning.len()).unwrap();
        !uses.iter().all(|other| other.0.starts_with(shortest) && other.1 == *form)
    });
    assert!(uses.is_empty(), "{uses:#?}");
}
