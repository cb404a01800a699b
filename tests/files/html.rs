//! The page of `report --html`, as a real browser sees it.

use std::{
    env, fs,
    io::{self, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use assert_cmd::Command;
use serde_json::{Value, json};
use tempfile::TempDir;
use tiebreak::text::{approximate, grouped};

use crate::support::{Folder, Run};

const SECTIONS: [&str; 5] = ["verdict", "observed", "growth", "groups", "examples"];

/// Each text, and how the page must show it.
const HOSTILE: [(&str, &str); 7] = [
    ("<script>document.body.remove()</script>", "<script>document.body.remove()</script>"),
    ("\"><img src=x.png onerror=alert(1)>", "\\\"><img src=x.png onerror=alert(1)>"),
    ("</bdi></svg></title><iframe src='x.html'>", "</bdi></svg></title><iframe src='x.html'>"),
    ("<style>@import 'x.css';</style><!--", "<style>@import 'x.css';</style><!--"),
    ("&lt;b&gt; &amp;", "&lt;b&gt; &amp;"),
    ("\0\u{1b}[2J\r\n", r"\0\u{1b}[2J\r\n"),
    ("\u{202e}שלום\u{2066}", r"\u{202e}שלום\u{2066}"),
];

impl Folder {
    fn report(&self, arguments: &[&str]) -> Run {
        self.run(&[&["report"], arguments].concat())
    }

    /// Writes `page.html`, and returns the JSON of the same run.
    fn page(&self, arguments: &[&str]) -> Value {
        self.report(&[arguments, &["--json", "--html", "page.html"]].concat()).succeeds().json()
    }
}

struct Chromium(PathBuf);

impl Chromium {
    fn find() -> Option<Self> {
        let path = env::var_os("PATH").unwrap_or_default();
        let candidates = ["chromium", "chromium-browser", "google-chrome"]
            .into_iter()
            .flat_map(|name| env::split_paths(&path).map(move |folder| folder.join(name)));
        let found = candidates.into_iter().find(|program| program.is_file());
        if found.is_none() {
            assert!(!env::var("CI").is_ok_and(|ci| ci == "true"), "CI needs Chromium on PATH");
            // The test harness would hide what `eprintln!` prints.
            io::stderr()
                .write_all(b"SKIPPED: a browser test, since Chromium is not on PATH\n")
                .unwrap();
        }
        found.map(Self)
    }

    fn run(&self, page: &Path, flags: &[&str]) -> String {
        let profile = TempDir::new().unwrap();
        let user = Command::new("id").arg("-u").output();
        let is_root = user.is_ok_and(|user| user.stdout == b"0\n");
        let run = Command::new(&self.0)
            .args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run"])
            .args(["--disable-background-networking", "--disable-component-update"])
            .args(["--disable-sync", "--disable-dev-shm-usage", "--hide-scrollbars"])
            .args(is_root.then_some("--no-sandbox"))
            .arg(format!("--user-data-dir={}", profile.path().display()))
            .args(flags)
            .arg(format!("file://{}", page.display()))
            .timeout(Duration::from_secs(300))
            .assert()
            .success();
        String::from_utf8(run.get_output().stdout.clone()).unwrap()
    }

    fn dom(&self, folder: &Folder) -> String {
        self.run(&folder.path("page.html"), &["--dump-dom"])
    }

    fn screenshot(&self, folder: &Folder, page: &str, flags: &[&str]) -> Vec<u8> {
        let picture = folder.path("screenshot.png");
        let screenshot = format!("--screenshot={}", picture.display());
        self.run(&folder.path(page), &[flags, &[&screenshot, "--window-size=1000,1200"]].concat());
        fs::read(picture).unwrap()
    }
}

/// The inside of each tag of a serialised DOM, with the text that follows it.
fn tags(dom: &str) -> impl Iterator<Item = (&str, &str)> {
    dom.split('<').filter_map(|piece| piece.split_once('>'))
}

/// The text nodes, with a bar between each and the next.
fn text(dom: &str) -> String {
    let nodes: Vec<&str> =
        tags(dom).map(|(_, text)| text).filter(|text| !text.is_empty()).collect();
    nodes.join("|").replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
}

fn sections(dom: &str) -> Vec<&str> {
    tags(dom).filter_map(|(tag, _)| tag.strip_prefix("section id=\"")?.strip_suffix('"')).collect()
}

/// The text from the element with this id to the next one that has an id.
fn part(dom: &str, id: &str) -> String {
    text(dom.split_once(&format!(" id=\"{id}\"")).unwrap().1.split(" id=\"").next().unwrap())
}

#[track_caller]
fn assert_has(text: &str, wanted: &str) {
    assert!(text.contains(wanted), "{wanted:?} is not in {text:?}");
}

/// 3,000 counters, and four ids with one Java hashCode.
fn ordinary_ids() -> String {
    (0..3000).map(|number| format!("{number}\n")).collect::<String>() + "AaAa\nAaBB\nBBAa\nBBBB\n"
}

#[test]
fn the_page_gives_the_verdict_first_and_the_figures_of_the_json() {
    let Some(chromium) = Chromium::find() else { return };
    let folder = Folder::new();
    folder.write("ids.txt", ordinary_ids());
    let report = folder.page(&["ids.txt", "--project", "1e12"]);
    let dom = chromium.dom(&folder);

    assert_eq!(sections(&dom), SECTIONS);
    assert_has(&part(&dom, "verdict"), report["advice"]["text"].as_str().unwrap());
    assert_has(&part(&dom, "verdict"), report["next_command"].as_str().unwrap());
    assert_has(&part(&dom, "safe"), "Safe for 1,000,000,000,000 ids");
    assert_has(&part(&dom, "not-safe"), "It is worse than chance|java|");
    assert_has(&part(&dom, "not-safe"), "Too few bits|xxh32|");
    assert_has(&part(&dom, "observed"), "|java|32|3|0.001|");
    assert_has(&part(&dom, "growth"), "|pair (key)|2.5e-8|2.5e-8|yes|");
    assert_has(&part(&dom, "groups"), "java: 1 group");
    assert_has(&part(&dom, "groups"), "|4 ids|1");
    assert_has(&part(&dom, "examples"), "\"AaBB\"| |line 3002");
    for row in report["hashers"].as_array().unwrap() {
        let suffix = if row["is_key"] == true { " (key)" } else { "" };
        let name = format!("|{}{suffix}|", row["name"].as_str().unwrap());
        let figure = |value: &Value| approximate(value.as_f64().unwrap());
        let collisions = grouped(row["collisions"].as_u64().unwrap());
        let observed = format!("{name}{}|{collisions}|{}|", row["bits"], figure(&row["expected"]));
        assert_has(&part(&dom, "observed"), &observed);
        assert_has(&part(&dom, "growth"), &(name.clone() + &figure(&row["projected"]["expected"])));
        assert_eq!(part(&dom, "safe").contains(&name), row["safe"] == true, "{name}");
        assert_eq!(part(&dom, "not-safe").contains(&name), row["safe"] == false, "{name}");
    }
    let described = tags(&dom).filter(|(tag, _)| tag.contains("role=\"img\" aria-label=\""));
    assert_eq!(described.count(), dom.matches("<figure").count());
}

#[test]
fn hostile_ids_fields_and_file_names_stay_text() {
    let Some(chromium) = Chromium::find() else { return };
    let folder = Folder::new();
    let (field, long) = ("<b onclick=\"x\">", "<i>".repeat(50_000));
    // "Aa" and "BB" have one Java hashCode, and so have any two ids that end in them.
    let ids = HOSTILE.iter().map(|(id, _)| *id).chain([&*long]);
    let ids = ids.flat_map(|id| ["Aa", "BB", "Aa"].map(|end| format!("{id}{end}")));
    let documents: String = ids.map(|id| format!("{}\n", json!({ field: id }))).collect();
    let name = "<img src=x>'\"&amp;\u{1b}\u{202e}.ndjson";
    folder.write(name, documents);
    // With two inputs, each example names its file.
    folder.write("more.ndjson", json!({ field: "plain" }).to_string());
    folder.page(&[name, "more.ndjson", "--id", field, "--hash", "java", "--examples", "20"]);
    let dom = chromium.dom(&folder);

    assert_eq!(sections(&dom), SECTIONS);
    assert_has(&part(&dom, "verdict"), "The ids are not unique: 8 repeated ids");
    let (examples, shown_name) =
        (part(&dom, "examples"), r#"<img src=x>'"&amp;\u{1b}\u{202e}.ndjson"#);
    for (_, shown) in HOSTILE {
        assert_has(&examples, &format!("|\"{shown}Aa\"| |2 times|{shown_name}, line "));
        assert_has(&examples, &format!("|\"{shown}BB\"| |{shown_name}, line "));
    }
    assert_has(&examples, "<i><i><i\"… (150,002 bytes)");
    assert_has(&text(&dom), &format!("|Collision report: {shown_name}, more.ndjson|"));
    assert_has(&text(&dom), r#"|"<b onclick=\"x\">"|"#);
    assert!(!dom.contains(['\0', '\u{1b}', '\r', '\u{202e}', '\u{2066}']));

    let allowed = "!DOCTYPE html head meta title style body main header footer section div h1 h2 h3 \
        p span small code bdi ul li table thead tbody tr th td figure figcaption svg g line rect \
        path polyline text";
    for (tag, _) in tags(&dom) {
        let name = tag.trim_start_matches('/').split(' ').next().unwrap();
        assert!(allowed.split(' ').any(|known| known == name), "<{tag}>");
        let references = ["src=", "href=", "url(", " onerror=", " onclick="];
        assert!(!references.iter().any(|reference| tag.contains(reference)), "<{tag}>");
    }
    let styles: Vec<_> = tags(&dom).filter(|(tag, _)| *tag == "style").collect();
    assert!(matches!(styles[..], [(_, css)] if !css.contains("url(") && !css.contains("@import")));
    assert_has(&dom, "http-equiv=\"Content-Security-Policy\" content=\"default-src 'none';");
}

#[test]
fn the_page_is_drawn_in_light_and_in_dark() {
    let Some(chromium) = Chromium::find() else { return };
    let folder = Folder::new();
    folder.write("ids.txt", ordinary_ids());
    folder.write("blank.html", "<!doctype html>");
    folder.page(&["ids.txt"]);
    let blank = chromium.screenshot(&folder, "blank.html", &[]);
    let [dark, light] = [0, 1].map(|scheme| {
        let flag = format!("--blink-settings=preferredColorScheme={scheme}");
        chromium.screenshot(&folder, "page.html", &[&flag])
    });
    // A picture of one colour compresses to almost nothing.
    assert!(light.len().min(dark.len()) > 5 * blank.len(), "{} bytes", light.len());
    assert!(light != dark);
}

#[test]
fn small_inputs_and_extreme_projections_have_sound_pages() {
    let folder = Folder::new();
    for ids in ["a\n", "a\na\n", "Aa\nBB\n", &ordinary_ids()] {
        for projection in ["1", "1e19"] {
            folder.write("ids.txt", ids);
            folder.page(&["ids.txt", "--project", projection]);
            let page = folder.read("page.html");
            assert_eq!(sections(&page), SECTIONS);
            let broken = ["NaN", "inf%", "width=\"-"];
            assert!(!broken.iter().any(|number| page.contains(number)), "{page}");
        }
    }
    assert_has(&folder.read("page.html"), "Even the default key is not safe");
}

#[test]
fn an_empty_input_calls_nothing_safe() {
    let folder = Folder::new();
    folder.write("ids.txt", "");
    folder.page(&["ids.txt"]);
    let page = folder.read("page.html");
    assert_eq!(sections(&page), ["verdict"]);
    assert_has(&page, "There are no ids to judge");
    assert!(!page.contains("Safe for"));
}

#[test]
fn a_failed_check_still_writes_the_page() {
    let folder = Folder::new();
    folder.write("ids.txt", ordinary_ids());
    folder.report(&["ids.txt", "--check", "--html", "page.html"]).ends(1, &[]);
    assert_eq!(sections(&folder.read("page.html")), SECTIONS);
}

#[test]
fn a_bad_path_fails_before_the_analysis_and_destroys_nothing() {
    let folder = Folder::new();
    folder.write("ids.txt", "a\n");
    for (flags, message) in [
        (&["--html", "./ids.txt"][..], "error: --html ./ids.txt would overwrite an input"),
        (&["--html", "missing/page.html"], "error: cannot write missing/page.html"),
        (&["--html", "-"], "error: --html needs a file's name"),
        (&["--html", "x", "--rejects", "x"], "error: --html x would overwrite the rejected"),
    ] {
        let run = folder.report(&[&["ids.txt"], flags].concat()).ends(2, &[]);
        assert!(run.stderr.starts_with(message) && run.stdout.is_empty(), "{}", run.stderr);
    }
    assert_eq!(folder.read("ids.txt"), "a\n");
}

#[test]
fn a_failed_analysis_leaves_the_last_page() {
    let folder = Folder::new();
    folder.write("page.html", "the last page");
    folder.write("broken.ndjson", "{\"id\":1}\n{\"id\":\n");
    folder.report(&["broken.ndjson", "--html", "page.html"]).ends(2, &[]);
    assert_eq!(folder.read("page.html"), "the last page");
}
