//! Shell completions and man pages.

use crate::support::Folder;

fn stdout(folder: &Folder, arguments: &[&str]) -> String {
    String::from_utf8(folder.run(arguments).succeeds().stdout).unwrap()
}

#[test]
fn bash_completes_commands_flags_and_values() {
    for (typed, offered) in [
        ("tiebreak be", "bench"),
        ("tiebreak stamp --res", "--restamp"),
        ("tiebreak load --format nd", "ndjson"),
    ] {
        let script = format!(
            r#"source <("$0" completions bash)
            COMP_WORDS=({typed}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            read -r _ function < <(complete -p tiebreak | grep -o -- '-F [^ ]*')
            $function tiebreak "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"; echo "${{COMPREPLY[@]}}""#
        );
        let found = Folder::new().shell(&script).succeeds().stdout;
        assert_eq!(String::from_utf8(found).unwrap().trim(), offered);
    }
}

#[test]
fn the_other_shells_are_told_of_the_flags() {
    for shell in ["zsh", "fish", "powershell", "elvish"] {
        assert!(stdout(&Folder::new(), &["completions", shell]).contains("time-limit"), "{shell}");
    }
}

#[test]
fn each_command_has_a_man_page_with_its_flags_and_example_and_no_secret() {
    let folder = Folder::new();
    folder
        .shell(r#"TIEBREAK_CLOUD_ID=s3cret TIEBREAK_CA_CERT=s3cret "$0" man man/man1"#)
        .succeeds();
    let page = |name: &str| folder.read(&format!("man/man1/{name}.1")).replace("\\-", "-");
    let help = stdout(&folder, &["-h"]);
    let listed =
        help.lines().skip_while(|&line| line != "Commands:").take_while(|line| !line.is_empty());
    let names = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let names = Vec::from_iter(names.filter(|name| !["", "help"].contains(name)));
    assert!(names.contains(&"stamp") && names.contains(&"man"), "{names:?}");
    for name in names {
        assert!(page("tiebreak").contains(&format!("tiebreak-{name}(1)")));
        let (page, help) = (page(&format!("tiebreak-{name}")), stdout(&folder, &[name, "-h"]));
        let flags = help.split_whitespace().filter(|word| word.starts_with("--"));
        for flag in flags.map(|flag| flag.trim_end_matches(|end: char| !end.is_alphanumeric())) {
            assert!(page.contains(flag), "{name} {flag}");
        }
        assert!(
            page.contains(&format!("  tiebreak {name} ")) && !page.contains("s3cret"),
            "{page}"
        );
    }
}
