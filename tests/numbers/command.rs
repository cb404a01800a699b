//! The flags of `page` that number pages.

use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Run, command, numbered, tiebreak};

struct Folder(TempDir);

impl Folder {
    fn with(documents: usize) -> Self {
        let folder = Self(TempDir::new().unwrap());
        folder.write("in.ndjson", &numbered(documents));
        folder
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.0.path().join(name), text).unwrap();
    }

    fn page(&self, flags: &str) -> Run {
        let mut page = command(&["page", "in.ndjson", "--sort", "n"]);
        page.args(flags.split_whitespace()).current_dir(self.0.path());
        Run::of(page, "")
    }
}

pub fn output(run: Run) -> Value {
    serde_json::from_str(&run.succeeds().stdout).unwrap()
}

fn first(page: &Value) -> &Value {
    &page["hits"][0]["_source"]["n"]
}

#[test]
fn numbers_jumps_bars_and_totals_go_together() {
    let folder = Folder::with(95);
    let page = output(folder.page("--page 9 --nearby 3 --total"));
    assert_eq!((first(&page), &page["page"]), (&json!(80), &json!(9)));
    assert_eq!(page["total"], json!({"relation": "exact", "value": 95}));
    assert_eq!(page["nearby"]["after"], json!([page["next"]]));

    let sixth = page["nearby"]["before"][2].as_str().unwrap();
    assert_eq!(first(&output(folder.page(&format!("--cursor {sixth}")))), 50);
    assert_eq!(first(&output(folder.page(&format!("--cursor {sixth} --jump -4")))), 10);
    folder.page(&format!("--cursor {sixth} --jump 5")).ends(2, "only 4 pages that way");
    folder.page("--page 11").ends(2, "page 11 is past the end: the last is page 10");
    folder.page("--page 0").ends(2, "numbered from 1");
}

#[test]
fn a_page_index_is_built_once_reported_stale_and_refreshed() {
    let folder = Folder::with(95);
    let flags = "--page-index pages --anchor-every 20 --last";
    let page = output(folder.page(flags).ends(0, "pages: indexed 95 documents"));
    assert_eq!((first(&page), &page["pages"]), (&json!(90), &json!(10)));
    let again = folder.page(&format!("{flags} --refresh"));
    assert!(!again.stderr.contains("indexed"));
    assert_eq!(output(again)["page_index"], json!({"accuracy": "exact"}));

    folder.write("in.ndjson", &numbered(120));
    let stale =
        output(folder.page(flags).ends(0, "pages is stale: the source has 25 documents more"));
    assert_eq!(stale["page_index"], json!({"accuracy": "stale", "net_change": 25}));
    let fresh = output(folder.page(&format!("{flags} --refresh")));
    assert_eq!((first(&fresh), &fresh["page_index"]["accuracy"]), (&json!(110), &json!("exact")));
}

#[test]
fn only_a_page_index_is_ever_replaced_and_only_on_request() {
    let folder = Folder::with(5);
    folder.page("--page-index in.ndjson --refresh").ends(2, "is not a page index");
    assert_eq!(fs::read_to_string(folder.0.path().join("in.ndjson")).unwrap(), numbered(5));

    folder.page("--page-index pages").succeeds();
    let other = r#"--page-index pages --query {"term":{"n":1}}"#;
    folder.page(other).ends(2, "belongs to another source, query or sort");
    folder.page(&format!("{other} --refresh")).ends(0, "indexed 1 document ");
    folder.write("pages", "TBPI\x01cut");
    folder.page("--page-index pages").ends(2, "damaged");
    folder.page("--page-index absent/pages").ends(2, "cannot write absent/pages");
}

#[test]
fn a_collection_needs_both_its_url_and_its_name() {
    Folder::with(1).page("--collection orders").ends(2, "--collection needs mongodb://");
    let saying =
        if cfg!(feature = "mongodb") { "needs --collection" } else { "--features mongodb" };
    let run = tiebreak(&["page", "mongodb://reader:hunter2@127.0.0.1:1/shop"]).ends(2, saying);
    assert!(!run.stderr.contains("hunter2"));
}

#[test]
fn a_command_that_reads_only_files_does_not_print_a_url() {
    for scheme in ["mongodb", "https"] {
        let url = format!("{scheme}://reader:hunter2@127.0.0.1:1/shop");
        let run = tiebreak(&["stamp", &url]).ends(2, "tiebreak export");
        assert!(!run.stderr.contains("hunter2"));
    }
}
