//! Reaching the server, and keeping passwords out of messages.

use tiebreak::mongo::driver::bson::doc;

use super::Shop;
use crate::support::{Run, command, free_port, tiebreak};

const PASSWORD: &str = "hunter2";

#[track_caller]
fn assert_discreet(run: Run, code: i32, saying: &str) {
    let run = run.ends(code, saying);
    assert!(!format!("{run:?}").contains(PASSWORD), "{run:?}");
}

#[test]
fn credentials_come_from_the_url_the_flags_or_the_environment() {
    let Some(shop) = Shop::numbered(3) else { return };
    shop.run(doc! {"createUser": "reader", "pwd": PASSWORD, "roles": ["read"], "mechanisms": ["SCRAM-SHA-1"]});
    for (password, code, saying) in [(PASSWORD, 0, ""), ("hunter2x", 2, "MongoDB refused access")] {
        let page = |login: &str, flags: &[&str], environment: &[(&str, &str)]| {
            let url = shop.url.replace("://", &format!("://{login}"));
            let mut page = command(&["page", &url, "--collection", "c"]);
            page.args(flags).envs(environment.iter().copied());
            assert_discreet(Run::of(page, ""), code, saying);
        };
        page(&format!("reader:{password}@"), &[], &[("TIEBREAK_PASSWORD", "another")]);
        page("reader@", &[], &[("TIEBREAK_PASSWORD", password)]);
        page("", &["--user", "reader", "--password", password], &[]);
        page("", &[], &[("TIEBREAK_USER", "reader"), ("TIEBREAK_PASSWORD", password)]);
    }
    let logged = ["page", &shop.url, "--collection", "c", "--user", "reader:hunter2", "-vv"];
    let run = tiebreak(&logged).ends(0, "MongoDB find: ok in ").ends(0, r#"> {"find":"c""#);
    assert_discreet(run, 0, "firstBatch");
    let elsewhere = format!("{}x?authSource={}", shop.url, shop.database.name());
    let flags = ["page", &elsewhere, "--collection", "c", "--user", "reader:hunter2"];
    assert_discreet(tiebreak(&flags), 2, "has no collection \"c\"");
}

#[test]
fn a_bad_url_or_an_absent_server_is_an_error_without_the_password() {
    let host = format!("127.0.0.1:{}", free_port());
    let absent = format!("cannot reach MongoDB: {host} (");
    for (url, saying) in [
        ("mongodb://reader:hunter2@HOST/shop?serverSelectionTimeoutMS=200", absent.as_str()),
        ("mongodb://reader:hunter2@HOST", "names no database"),
        ("mongodb://reader:x/hunter2@HOST/shop", "percent-encode"),
        ("mongodb://reader:1?hunter2@HOST/shop", "percent-encode"),
        ("mongodb://reader:hunter2/shop", "percent-encode"),
        ("mongodb://HOST/shop?tls=hunter2", "check the options"),
        ("mongodb+srv://reader:hunter2@HOST/shop", "MongoDB URL"),
    ] {
        assert_discreet(
            tiebreak(&["page", &url.replace("HOST", &host), "--collection", "c"]),
            2,
            saying,
        );
    }
}

#[test]
fn asking_for_tls_never_falls_back_to_plain_text() {
    let Some(shop) = Shop::numbered(3) else { return };
    let url = format!("{}?serverSelectionTimeoutMS=300", shop.url);
    tiebreak(&["page", &format!("{url}&tls=true"), "--collection", "c"])
        .ends(2, "cannot reach MongoDB");
    tiebreak(&["page", &url, "--collection", "c", "--ca-cert", "absent.pem"]).ends(2, "absent.pem");
}
