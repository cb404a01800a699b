//! The types that `load` gives fields, and what it checks before its first write.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Call, Proxy, Site, each_server, load, numbered, stamped, tiebreak};

fn types<const N: usize>(site: &Site, fields: [&str; N]) -> [Value; N] {
    let index = site.index();
    fields.map(|field| index["mappings"]["properties"][field]["type"].clone())
}

#[test]
fn columns_are_mapped_by_their_cells() {
    let table = "\
,id,count,price,zip,paid,day,moment,mixed
0,a,10,9.5,007,TRUE,2024-02-29,2024-03-01 10:00:00.123456+01:00,2024-01-01
1,b,9,10,123,False,2024-03-01T10:00:00Z,2024/03/01 09:30,soon
2,c,,1e2,,,2024-03-01T10:00+0100,2024-03-01 09:15:00+00,
";
    each_server(|site| {
        load(&site.url(), table, &[])
            .ends(0, "left out of the documents: the unnamed column 1")
            .ends(0, r#""count" as long, "day" as date, "mixed" as text"#);
        let fields = ["count", "price", "zip", "paid", "day", "moment", "mixed"];
        assert_eq!(
            types(site, fields),
            ["long", "double", "text", "boolean", "date", "date", "text"]
        );
        assert_eq!(site.count(json!({"term": {"paid": true}})), 1);
        assert_eq!(site.count(json!({"range": {"moment": {"gt": "2024-03-01T09:10:00Z"}}})), 2);
        assert_eq!(site.hits()["a"]["_source"]["zip"], "007");
        load(&site.url(), "id,paid\nd,TRUE\n", &[]).succeeds();
        site.assert_stamped(4);
    });
}

#[test]
fn the_rules_of_an_index_come_before_the_cells() {
    each_server(|site| {
        let template = json!({"codes": {"match": "*_code", "mapping": {"type": "keyword"}}});
        let closed = json!({"type": "object", "dynamic": false});
        site.send(
            "PUT /~",
            json!({"mappings": {"dynamic_templates": [template], "properties": {"raw": closed}}}),
        );
        load(&site.url(), "id,area_code,raw.n,n,m\na,20,1,2,3\n", &["--map", "m:keyword"])
            .succeeds();
        assert_eq!(types(site, ["area_code", "n", "m"]), ["keyword", "long", "keyword"]);
        assert_eq!(site.index()["mappings"]["properties"]["raw"]["properties"], Value::Null);
    });
}

#[test]
fn a_date_can_be_given_a_format() {
    each_server(|site| {
        let table = "id,day,long_day,n\na,01/02/2024,\"Mar 5, 2024 10:30\",1\n";
        load(&site.url(), table, &["--map", "day:date:no such"]).ends(2, "refuses the field types");
        assert!(!site.exists());
        let flags = ["--map", "day:date:dd/MM/yyyy,long_day:date:MMM d, yyyy HH:mm,n:double"];
        load(&site.url(), table, &flags).succeeds();
        load(&site.url(), table, &flags).succeeds();
        let range = json!({"gte": "2024-02-01", "lt": "2024-02-02", "format": "yyyy-MM-dd"});
        assert_eq!(site.count(json!({"range": {"day": range}})), 1);
        assert_eq!(types(site, ["long_day", "n"]), ["date", "double"]);
        load(&site.url(), table, &["--map", "day:date:MM/dd/yyyy"]).ends(2, "format dd/MM/yyyy");
    });
}

#[test]
fn a_table_from_kibana_loads() {
    let table = r#""@timestamp","_id","_ignored","_index","_score",host,"host.keyword"
"Mar 5, 2024 @ 10:00:00.000",x1,"-",logs,"-",web,web
"#;
    each_server(|site| {
        load(&site.url(), table, &[]).ends(0, r#""_ignored", "_score", "host.keyword""#);
        let source = r#"{"@timestamp":"Mar 5, 2024 @ 10:00:00.000","host":"web"}"#;
        assert_eq!(site.source("x1"), stamped(source, "x1"));
        assert_eq!(site.count(json!({"term": {"@timestamp": "2024-03-05T10:00:00Z"}})), 1);
    });
}

#[test]
fn extended_json_is_sent_as_plain_values() {
    each_server(|site| {
        let exported = r#"{"_id":{"$oid":"ab"},"at":{"$date":{"$numberLong":"1700000000123"}},"n":{"$numberLong":"9007199254740993"},"price":{"$numberDecimal":"1.10"}}"#;
        load(&site.url(), exported, &[]).succeeds();
        let plain = r#"{"at":"2023-11-14T22:13:20.123Z","n":9007199254740993,"price":1.10}"#;
        assert_eq!(site.source("ab"), stamped(plain, "ab"));
        assert_eq!(types(site, ["at", "n", "price"]), ["date", "long", "float"]);
    });
}

#[test]
fn a_new_field_is_mapped_by_its_first_value_whatever_the_workers_do() {
    each_server(|site| {
        site.send("PUT /~", json!({"settings": {"number_of_shards": 4, "number_of_replicas": 0}}));
        let record = |n: usize| {
            let (weight, note) = if n == 0 { ("2.5", "soon") } else { ("3", "2024-01-01") };
            let late = match n {
                ..200 => "",
                200 => r#","late":{"size":[0.5]}"#,
                _ => r#","late.size":1"#,
            };
            format!("{{\"id\":\"r{n}\",\"weight\":{weight},\"note\":\"{note}\"{late}}}\n")
        };
        let proxy = Proxy::on_bulk(&site.server, |_, call, forward| forward(call));
        let input: String = (0..400).map(record).collect();
        load(&proxy.to(&site.name), &input, &[]).ends(0, "400 indexed, 0 rejected");
        assert_eq!(types(site, ["weight", "note"]), ["float", "text"]);
        let late = &site.index()["mappings"]["properties"]["late"];
        assert_eq!(late["properties"]["size"]["type"], "float");
        let requests: Vec<Call> = proxy.calls().into_iter().filter(Call::is_bulk).collect();
        assert_eq!((requests[0].text().lines().count(), requests.len()), (2, 9));
    });
}

#[test]
fn a_file_that_cannot_be_read_to_its_end_is_refused_before_the_first_write() {
    each_server(|site| {
        let folder = tempfile::tempdir().unwrap();
        let load_file = |name: &str, content: &[u8], flags: &[&str]| {
            let path = folder.path().join(name);
            fs::write(&path, content).unwrap();
            tiebreak(&[&["load", path.to_str().unwrap(), "--to", &site.url()], flags].concat())
        };
        let rows: String = (0..30_000).map(|n| format!("{n},plain\n")).collect();
        let table = [b"id,name\n", rows.as_bytes(), b"last,caf\xe9\n"].concat();
        load_file("a.csv", &table, &[])
            .ends(2, "line 30002: the file is not UTF-8")
            .ends(2, "--encoding");
        let lines = [numbered(3).as_bytes(), b"{\"id\":\"caf\xe9\"}\n"].concat();
        load_file("a.ndjson", &lines, &[]).ends(2, "line 4: the file is not UTF-8");
        load_file("a.json", b"[{\"id\":1},{\"id\":", &[]).ends(2, "cut short");
        assert!(!site.exists());
        load_file("a.ndjson", &lines, &["--encoding", "utf-8"]).ends(1, "3 indexed, 1 rejected");
        load_file("a.ndjson", &lines, &["--encoding", "latin1"]).ends(0, "4 indexed");
    });
}

#[test]
fn a_dry_run_shows_the_mapping_and_changes_nothing() {
    each_server(|site| {
        let mappings = json!({"properties": {"zip": {"type": "keyword"}}});
        site.send(
            "PUT /_index_template/~",
            json!({"index_patterns": ["~"], "template": {"mappings": mappings}}),
        );
        let table = "id,zip,total\na,1,2.5\n,2,3\n";
        let dry_run = || {
            let run =
                load(&site.url(), table, &["--dry-run"]).ends(1, "1 would be sent, 1 rejected");
            let shown: Value = serde_json::from_str(&run.stdout).unwrap();
            let fields = shown["properties"].as_object().unwrap();
            assert_eq!(fields.keys().collect::<Vec<_>>(), ["tiebreak", "tiebreak2", "total"]);
            assert_eq!(fields["total"], json!({"type": "double"}));
            run
        };
        dry_run().ends(1, "would be created");
        assert!(!site.exists());

        site.send("PUT /~", "");
        let before = site.index();
        dry_run();
        assert_eq!((site.index(), site.hits().len()), (before, 0));
        load(&site.url(), table, &["--dry-run", "--map", "zip:long"]).ends(2, "mapped as keyword");
        load(&site.url().replace("test", "TEST"), table, &["--dry-run"])
            .ends(2, "cannot be the name");
    });
}

#[test]
fn the_rejects_of_a_table_have_its_header_once_and_load_when_mended() {
    each_server(|site| {
        let folder = tempfile::TempDir::new().unwrap();
        let path = folder.path().join("bad.csv");
        let flags = ["--map", "n:long", "--rejects", path.to_str().unwrap()];
        load(&site.url(), "id,n\na,1\nb\nc,three\n", &flags).ends(1, "2 rejected");
        let rejects = fs::read_to_string(&path).unwrap();
        assert_eq!(rejects, "id,n\nb\nc,three\n");
        load(&site.url(), &rejects.replace('b', "b,2").replace("three", "3"), &[]).succeeds();
        site.assert_stamped(3);
    });
}
