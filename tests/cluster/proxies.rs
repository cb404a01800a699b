//! Proxies that the environment names. Both the proxy and the target are on loopback.

use std::{
    io::{self, Read, Write},
    net::{TcpListener, TcpStream},
    thread,
};

use base64::prelude::*;

use crate::support::{Answer, Proxy, Run, command, free_port};

fn backfill(url: &str, variables: &[(&str, &str)]) -> Run {
    let mut backfill = command(&["backfill", url, "--retries", "0", "-vv"]);
    backfill.envs(variables.iter().copied());
    let run = Run::of(backfill, "");
    assert!(!run.stderr.contains("hunter2"), "{run:?}");
    run
}

fn answering(text: &'static str) -> Proxy {
    Proxy::start(move |_| Answer::Reply(418, text.into()))
}

#[test]
fn a_proxy_is_used_only_for_its_scheme_and_not_for_excluded_hosts() {
    let (target, proxy) = (answering("from the target"), answering("from the proxy"));
    let (url, through) = (target.to("a"), proxy.url.as_str());
    let direct: [&[_]; 4] = [
        &[("HTTPS_PROXY", through), ("https_proxy", through)],
        &[("http_proxy", "")],
        &[("http_proxy", through), ("NO_PROXY", "example.com, 127.0.0.0/8")],
        &[("ALL_PROXY", through), ("no_proxy", "*")],
    ];
    for variables in direct {
        backfill(&url, variables).ends(2, "from the target");
    }
    let secure = url.replace("http:", "https:").replace(&target.url[7..], &closed_port());
    backfill(&secure, &[("HTTP_PROXY", through)]).ends(2, "refused");
    assert!(proxy.calls().is_empty());

    for name in ["http_proxy", "HTTP_PROXY", "ALL_PROXY"] {
        backfill(&url, &[(name, through), ("NO_PROXY", "example.com")]).ends(2, "from the proxy");
    }
    assert_eq!(proxy.calls()[0].path, target.to(""));
    backfill(&url.replace("http:", "https:"), &[("HTTPS_PROXY", through)]).ends(2, "418");
    let tunnel = proxy.calls().pop().unwrap();
    assert_eq!((tunnel.method.as_str(), tunnel.path.as_str()), ("CONNECT", &target.url[7..]));
}

fn closed_port() -> String {
    format!("127.0.0.1:{}", free_port())
}

#[test]
fn the_password_of_a_proxy_is_sent_to_it_and_never_shown() {
    let proxy = Proxy::start(|call| {
        Answer::Reply(407, format!("hunter2@ is wrong: {}", call.headers["proxy-authorization"]))
    });
    let url = format!("http://{}/a", closed_port());
    let through = proxy.url.replace("//", "//me:hunter2%40@");
    let run = backfill(&url, &[("http_proxy", &through)]).ends(2, "in the proxy's URL");
    let token = BASE64_STANDARD.encode("me:hunter2@");
    assert_eq!(proxy.calls()[0].headers["proxy-authorization"], format!("Basic {token}"));
    assert!(!run.stderr.contains(&token));

    let down = closed_port();
    backfill(&url, &[("http_proxy", &format!("me:hunter2@{down}"))])
        .ends(2, &format!("through the proxy {down} that http_proxy names: the connection was"));
}

#[test]
fn a_socks_proxy_is_used() {
    let target = answering("from the target");
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let through = format!("socks5://{}", listener.local_addr().unwrap());
    let address = target.url[7..].to_owned();
    // Whatever it is asked for, it connects to the target.
    thread::spawn(move || -> io::Result<u64> {
        let (mut client, _) = listener.accept()?;
        let mut greeting = [0; 2];
        client.read_exact(&mut greeting)?;
        client.read_exact(&mut vec![0; greeting[1].into()])?;
        client.write_all(&[5, 0])?;
        client.read_exact(&mut [0; 10])?;
        client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])?;
        let mut server = TcpStream::connect(address)?;
        let (mut from, mut to) = (client.try_clone()?, server.try_clone()?);
        thread::spawn(move || io::copy(&mut from, &mut to));
        io::copy(&mut server, &mut client)
    });
    let url = format!("http://{}/a", closed_port());
    backfill(&url, &[("ALL_PROXY", &through)]).ends(2, "from the target");
}
