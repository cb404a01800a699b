//! `export --fields`, `--limit` and tables.

use std::fs;

use serde_json::json;
use tempfile::TempDir;

use crate::support::{Run, Site, command, each_server, key, load, numbered, tiebreak};

fn export_text(input: &str, flags: &[&str]) -> Run {
    Run::of(command(&[&["export"], flags].concat()), input).succeeds()
}

#[test]
fn fields_keep_their_text_in_objects_arrays_and_dotted_names() {
    let input = r#"{"id":1,"a":1.10,"ab":2,"b":{"c":[1e3],"d":4},"b.c.e":5,"l":[{"x":1,"y":2},{"y":3},7]}
{"id":2,"b":3}"#;
    let run = export_text(input, &["--fields", "a,b.c,l.x,typo", "--source-only"]);
    let kept = r#"{"a":1.10,"b":{"c":[1e3]},"b.c.e":5,"l":[{"x":1}]}"#;
    assert_eq!(run.stdout, format!("{kept}\n{{}}\n"));
    assert_eq!(run.stderr.matches("no exported document has the field").count(), 1);
    run.ends(0, "the field \"typo\"");
}

#[test]
fn a_limit_gives_the_first_documents_and_frees_the_server() {
    assert_eq!(export_text(&numbered(50_000), &["--limit", "3"]).stdout.lines().count(), 3);
    each_server(|site| {
        site.send("PUT /~", json!({"settings": {"number_of_shards": 3}}));
        load(&site.url(), &numbered(300), &[]).succeeds();
        let export = |flags: &[&str]| tiebreak(&[&["export", &site.url()], flags].concat());
        for strategy in ["pit", "scroll"] {
            let run = export(&["--limit", "70", "--strategy", strategy]).ends(0, "is the limit");
            assert_eq!(run.stdout.lines().count(), 70);
        }
        let top = export(&["--limit", "2", "--sort", "n:desc", "--fields", "n", "--source-only"]);
        assert_eq!(top.succeeds().stdout, "{\"n\":299}\n{\"n\":298}\n");
        export(&["--limit", "301"]).ends(0, "300 documents, as counted");
        let search = &site.get("/~/_stats/search")["_all"]["total"]["search"];
        assert_eq!(
            (&search["scroll_current"], &search["point_in_time_current"]),
            (&json!(0), &json!(0))
        );
    });
}

#[test]
fn a_table_has_every_column_and_a_spreadsheet_changes_none_of_its_text() {
    let folder = TempDir::new().unwrap();
    let input = r#"{"id":"007","n":-1.50,"o":{"t":"=1+1"},"big":12345678901234567890}
{"id":"b","o":{"t":"Zoë, \"Z\"\nnext"},"@late":[1,"x"],"n":null}"#;
    let table = |name: &str, flags: &[&str]| {
        let path = folder.path().join(name);
        export_text(input, &[&["-o", path.to_str().unwrap()], flags].concat());
        fs::read_to_string(path).unwrap()
    };
    assert_eq!(
        table("all.csv", &[]),
        "\u{feff}_id,id,n,o.t,big,'@late\r\n\
         '007,'007,-1.50,'=1+1,'12345678901234567890,\r\n\
         b,b,,\"Zoë, \"\"Z\"\"\nnext\",,\"[1,\"\"x\"\"]\"\r\n"
    );
    assert_eq!(
        table("some.tsv", &["--fields", "none,n,id", "--source-only", "--limit", "1"]),
        "\u{feff}none\tn\tid\r\n\t-1.50\t'007\r\n"
    );
}

#[test]
fn an_exported_table_loads_with_its_ids_routings_keys_and_text() {
    each_server(|site| {
        let input = r#"{"_id":"007","_routing":"+r","@t":"=1+1","q":"'=2","n":1234567890123456789}
{"_id":"x","@t":"'tis","n":2}"#;
        load(&site.url(), input, &[]).succeeds();
        let folder = TempDir::new().unwrap();
        let path = folder.path().join("out.csv.gz");
        let (path, copy) = (path.to_str().unwrap(), Site::on(&site.server));
        tiebreak(&["export", &site.url(), "-o", path]).ends(0, "an apostrophe keeps");
        tiebreak(&["stamp", path]).succeeds();
        tiebreak(&["load", path, "--to", &copy.url()]).succeeds();
        let (hits, key) = (copy.hits(), key("007"));
        let source = json!({
            "@t": "=1+1", "q": "'=2", "n": "1234567890123456789",
            "tiebreak": key[0], "tiebreak2": key[1],
        });
        assert_eq!((&hits["007"]["_source"], &hits["007"]["_routing"]), (&source, &json!("+r")));
        assert_eq!(hits["x"]["_source"]["@t"], "'tis");
    });
}
