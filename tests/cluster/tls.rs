//! TLS, passwords, client certificates and a path prefix, behind a real nginx.

use std::{fs, net::TcpStream, path::Path, process::Command};

use base64::prelude::*;
use tempfile::TempDir;

use crate::support::{
    Process, Run, Site, command, each_server, eventually, free_port, load, numbered, provided,
};

/// Under `/search` it wants a password, under `/mutual` a certificate; `/small` takes 2 KB a request.
const CONFIGURATION: &str = "
    user USER; daemon off; master_process off; pid nginx.pid; error_log error.log;
    events {}
    http {
        access_log off;
        client_body_temp_path body; proxy_temp_path proxy;
        fastcgi_temp_path other; uwsgi_temp_path other; scgi_temp_path other;
        server {
            listen 127.0.0.1:PORT ssl;
            ssl_certificate server.crt; ssl_certificate_key server.key;
            ssl_client_certificate ca.crt; ssl_verify_client optional;
            location /search/ { auth_basic test; auth_basic_user_file passwords; proxy_pass SERVER/; }
            location /mutual/ { if ($ssl_client_verify != SUCCESS) { return 401; } proxy_pass SERVER/; }
            location /small/ { client_max_body_size 2k; proxy_pass SERVER/; }
            location / { proxy_pass SERVER/; }
        }
    }";

struct Nginx {
    _process: Process,
    folder: TempDir,
    port: u16,
}

impl Nginx {
    fn start(program: &str, site: &Site) -> Self {
        let folder = TempDir::new().unwrap();
        let path = folder.path();
        certificate(path, "ca", "");
        certificate(path, "stranger", "");
        let leaf =
            "-CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName";
        certificate(path, "server", &format!("{leaf}=IP:127.0.0.1"));
        certificate(path, "client", &format!("{leaf}=email:test@example.com"));
        fs::write(path.join("passwords"), "me:{PLAIN}hunter2\n").unwrap();
        // Another process can take the port first; nginx then exits, without writing its pid.
        let (process, port) = eventually(|| {
            let port = free_port();
            let configuration =
                CONFIGURATION.replace("PORT", &port.to_string()).replace("SERVER", &site.server);
            let configuration = configuration.replace("USER", &own_user_and_group());
            fs::write(path.join("nginx.conf"), configuration).unwrap();
            let mut process = Process::start(
                Command::new(program).args(["-e", "error.log", "-c", "nginx.conf", "-p"]).arg(path),
            );
            let listens = || {
                path.join("nginx.pid").exists() && TcpStream::connect(("127.0.0.1", port)).is_ok()
            };
            let is_up = eventually(|| {
                if listens() { Some(true) } else { process.0.try_wait().unwrap().map(|_| false) }
            });
            let log = fs::read_to_string(path.join("error.log")).unwrap_or_default();
            assert!(is_up || log.contains("already in use"), "nginx did not start: {log}");
            is_up.then_some((process, port))
        });
        Self { _process: process, folder, port }
    }

    fn file(&self, name: &str) -> String {
        self.folder.path().join(name).to_str().unwrap().to_owned()
    }

    fn url(&self, prefix: &str, site: &Site) -> String {
        format!("https://127.0.0.1:{}/{prefix}/{}", self.port, site.name)
    }
}

/// As root, nginx looks up its default user and group, and not every system has those.
fn own_user_and_group() -> String {
    let name = |flag| String::from_utf8(Command::new("id").arg(flag).output().unwrap().stdout);
    format!("{} {}", name("-un").unwrap().trim(), name("-gn").unwrap().trim())
}

fn certificate(folder: &Path, name: &str, options: &str) {
    let arguments = format!(
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 \
         -subj /CN={name} -keyout {name}.key -out {name}.crt {options}"
    );
    let made = Command::new("openssl")
        .args(arguments.split_whitespace())
        .current_dir(folder)
        .output()
        .unwrap();
    assert!(made.status.success(), "{}", String::from_utf8_lossy(&made.stderr));
}

fn behind_nginx(test: impl Fn(&Site, &Nginx)) {
    if let Some(program) = provided("TIEBREAK_TEST_NGINX") {
        each_server(|site| test(site, &Nginx::start(&program, site)));
    }
}

#[test]
fn the_certificate_and_the_password_are_both_checked() {
    behind_nginx(|site, nginx| {
        let url = nginx.url("search", site).replace("//", "//me:hunter2@");
        let (input, ca) = (numbered(5), ["--ca-cert", &nginx.file("ca.crt")]);
        let failures = [
            load(&url, &input, &[]).ends(2, "--ca-cert"),
            load(&url, &input, &["--ca-cert", &nginx.file("stranger.crt")])
                .ends(2, "invalid peer certificate"),
            load(&url, &input, &["--ca-cert", &nginx.file("passwords")])
                .ends(2, "no PEM certificate"),
            load(&url.replace("127.0.0.1", "localhost"), &input, &ca).ends(2, "not valid for name"),
            load(&url.replace("hunter2", "hunter22"), &input, &ca).ends(2, "401"),
            load(&nginx.url("search", site), &input, &ca).ends(2, "401"),
        ];
        assert!(!site.exists());
        let success = load(&url, &input, &ca).succeeds();
        site.assert_stamped(5);
        assert!(failures.iter().chain([&success]).all(|run| !run.stderr.contains("hunter2")));
    });
}

#[test]
fn the_store_of_the_system_is_trusted_unless_a_file_replaces_it() {
    behind_nginx(|site, nginx| {
        let url = nginx.url("small", site);
        let with = |variable: (&str, &str), flags: &[&str]| {
            let mut load = command(&[&["load", "--to", &url], flags].concat());
            load.env(variable.0, variable.1);
            Run::of(load, &numbered(1))
        };
        let [ca, stranger, folder] =
            ["ca.crt", "stranger.crt", "store"].map(|name| nginx.file(name));
        fs::create_dir(&folder).unwrap();
        with(("SSL_CERT_DIR", &folder), &[]).ends(2, "no certificate is there");
        with(("SSL_CERT_FILE", ""), &[]).ends(2, "invalid peer certificate");
        with(("SSL_CERT_FILE", &ca), &["--ca-cert", &stranger]).ends(2, "invalid peer certificate");
        with(("SSL_CERT_FILE", &ca), &[]).succeeds();
        fs::copy(&ca, format!("{folder}/0a1b2c3d.0")).unwrap();
        with(("SSL_CERT_DIR", &folder), &[]).succeeds();
    });
}

#[test]
fn a_client_certificate_is_presented() {
    behind_nginx(|site, nginx| {
        let (url, input) = (nginx.url("mutual", site), numbered(5));
        let [ca, certificate, key, other_key] =
            ["ca.crt", "client.crt", "client.key", "server.key"].map(|name| nginx.file(name));
        let with = |key| {
            load(
                &url,
                &input,
                &["--ca-cert", &ca, "--client-cert", &certificate, "--client-key", key],
            )
        };
        load(&url, &input, &["--ca-cert", &ca]).ends(2, "401");
        with(&other_key).ends(2, "does not fit the client certificate");
        with(&certificate).ends(2, "no unencrypted PEM private key");
        with(&key).succeeds();
        site.assert_stamped(5);
    });
}

#[test]
fn a_cloud_id_leads_to_its_deployment() {
    behind_nginx(|site, nginx| {
        // The deployment "127" in the domain "0.0.1" is this machine.
        let cloud_id =
            format!("test:{}", BASE64_STANDARD.encode(format!("0.0.1:{}$127$kibana", nginx.port)));
        load(
            &site.name,
            &numbered(5),
            &["--cloud-id", &cloud_id, "--ca-cert", &nginx.file("ca.crt")],
        )
        .succeeds();
        site.assert_stamped(5);
    });
}

#[test]
fn a_batch_that_is_too_large_is_split() {
    behind_nginx(|site, nginx| {
        let input = format!(
            "{{\"id\":\"huge\",\"text\":\"{}\"}}\n{}",
            "x".repeat(3_000_000),
            numbered(200)
        );
        load(&nginx.url("small", site), &input, &["--ca-cert", &nginx.file("ca.crt")])
            .ends(1, "line 1: the server said 413")
            .ends(1, "read 201 records: 200 indexed, 1 rejected");
        site.assert_stamped(200);
    });
}
