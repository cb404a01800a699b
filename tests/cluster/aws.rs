//! Where AWS credentials come from. Files and a stand-in on loopback play every part of AWS.

use std::{
    fs,
    process::Command,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use serde_json::json;
use tempfile::TempDir;

use crate::support::{Answer, Call, Proxy, Run, command, each_server, free_port, numbered};

const FAR_FUTURE: &str = "2999-01-01T00:00:00Z";

/// A home folder, and a stand-in for STS and for the services of an instance and a container.
struct Aws {
    home: TempDir,
    services: Proxy,
}

impl Aws {
    fn start(answer: impl Fn(&Call) -> Answer + Send + Sync + 'static) -> Self {
        let home = TempDir::new().unwrap();
        fs::create_dir(home.path().join(".aws")).unwrap();
        Self { home, services: Proxy::start(answer) }
    }

    fn write(&self, name: &str, text: &str) -> String {
        let path = self.home.path().join(".aws").join(name);
        fs::write(&path, text).unwrap();
        path.to_str().unwrap().to_owned()
    }

    /// Every address that the command could ask for credentials is the stand-in's.
    fn command(&self, arguments: &[&str], variables: &[(&str, &str)]) -> Command {
        let mut command = command(&[arguments, &["--aws-sigv4", "-vv"]].concat());
        for name in ["AWS_EC2_METADATA_SERVICE_ENDPOINT", "AWS_ENDPOINT_URL", "AWS_SSO_ENDPOINT"] {
            command.env(name, &self.services.url);
        }
        // AWS's own hosts speak HTTPS, so a request that ignored those would end here too.
        command.env("https_proxy", &self.services.url);
        command.env_remove("AWS_EC2_METADATA_DISABLED").env("HOME", self.home.path());
        command.envs(variables.iter().copied());
        command
    }

    /// Runs against a cluster that refuses the request and repeats its headers, as AWS does.
    fn run(&self, flags: &[&str], variables: &[(&str, &str)]) -> (Run, Vec<Call>) {
        let cluster = Proxy::start(|call| {
            Answer::Reply(403, json!({"message": format!("{:?}", call.headers)}).to_string())
        });
        let arguments = ["backfill", &cluster.to("a"), "--server", "opensearch:serverless"];
        let run = Run::of(self.command(&[&arguments, flags].concat(), variables), "");
        assert!(!run.stderr.contains("hunter2") && !run.stderr.contains("AKID"), "{run:?}");
        (run, cluster.calls())
    }

    /// The access key and the region that the first request was signed with.
    #[track_caller]
    fn signs_with(&self, flags: &[&str], variables: &[(&str, &str)]) -> String {
        let (run, calls) = self.run(flags, variables);
        run.ends(2, "403 Forbidden");
        let scope = scope(&calls[0]);
        format!("{} {}", scope[0], scope[2])
    }

    #[track_caller]
    fn refuses(&self, variables: &[(&str, &str)], saying: &str) {
        let (run, calls) = self.run(&["--aws-region", "eu-west-1"], variables);
        run.ends(2, saying);
        assert!(calls.is_empty());
    }
}

/// The access key, the day, the region and the service.
fn scope(call: &Call) -> Vec<&str> {
    let credential = call.headers["authorization"].strip_prefix("AWS4-HMAC-SHA256 Credential=");
    credential.unwrap().split('/').take(4).collect()
}

fn keys(access_key: &str, expiration: &str) -> Answer {
    Answer::ok(json!({
        "Code": "Success",
        "AccessKeyId": access_key,
        "SecretAccessKey": "hunter2-key",
        "Token": "hunter2-token",
        "Expiration": expiration,
    }))
}

fn as_aws(call: &Call) -> Answer {
    let request = format!("{}&{}&", call.path, call.text());
    let role = |action: &str, access_key: &str| {
        let body = format!(
            "<{action}Response><{action}Result><Credentials>\
             <AccessKeyId>{access_key}</AccessKeyId><SecretAccessKey>hunter2-key</SecretAccessKey>\
             <SessionToken>hunter2-token</SessionToken><Expiration>{FAR_FUTURE}</Expiration>\
             </Credentials></{action}Result></{action}Response>"
        );
        Answer::Reply(200, body)
    };
    match call.path.as_str() {
        "/latest/api/token" => Answer::Reply(200, "hunter2-session".into()),
        "/latest/meta-data/iam/security-credentials/" => Answer::Reply(200, "own".into()),
        "/latest/meta-data/iam/security-credentials/own" => keys("AKIDINSTANCE", FAR_FUTURE),
        "/container" => keys("AKIDCONTAINER", FAR_FUTURE),
        _ if request.contains("WebIdentityToken=hunter2-web&") => {
            role("AssumeRoleWithWebIdentity", "AKIDWEBIDENTITY0")
        }
        _ if request.contains("Action=AssumeRole&") => role("AssumeRole", "AKIDASSUMEDROLE0"),
        _ => Answer::Reply(403, String::new()),
    }
}

const ROLE: &str = "arn:aws:iam::123456789012:role/search";

#[test]
fn requests_are_signed_with_the_keys_in_the_environment() {
    let aws = Aws::start(as_aws);
    aws.run(&[], &[]).0.ends(2, "needs AWS_REGION");

    let variables = [
        ("AWS_REGION", ""),
        ("AWS_DEFAULT_REGION", "eu-west-1"),
        ("AWS_PROFILE", ""),
        ("AWS_ACCESS_KEY_ID", "AKIDEXAMPLE"),
        ("AWS_SECRET_ACCESS_KEY", "hunter2-key"),
        ("AWS_SESSION_TOKEN", "hunter2-token"),
    ];
    let (run, calls) = aws.run(&["--aws-service", "aoss", "--header", "Host:search"], &variables);
    let headers = &calls[0].headers;
    assert_eq!(scope(&calls[0]), ["AKIDEXAMPLE", &headers["x-amz-date"][..8], "eu-west-1", "aoss"]);
    assert_eq!([&headers["x-amz-security-token"], &headers["host"]], ["hunter2-token", "search"]);
    let signature = headers["authorization"].rsplit('=').next().unwrap();
    assert!(!run.ends(2, "403").stderr.contains(signature));
    assert!(aws.services.calls().is_empty());
}

#[test]
fn a_profile_gives_keys_a_region_or_a_role() {
    let aws = Aws::start(as_aws);
    aws.write(
        "credentials",
        "[default]\naws_access_key_id=AKIDFILE\naws_secret_access_key=hunter2",
    );
    let role = format!("[profile admin]\nrole_arn={ROLE}\nsource_profile=default");
    aws.write("config", &format!("[default]\nregion=us-east-2\n{role}"));

    assert_eq!(aws.signs_with(&[], &[("AWS_ACCESS_KEY_ID", "")]), "AKIDFILE us-east-2");
    assert!(aws.services.calls().is_empty());
    let (flags, variables) = (["--aws-region", "eu-west-1"], [("AWS_PROFILE", "admin")]);
    assert_eq!(aws.signs_with(&flags, &variables), "AKIDASSUMEDROLE0 eu-west-1");
    let asked = aws.services.calls();
    assert_eq!((asked.len(), scope(&asked[0])[0], scope(&asked[0])[3]), (1, "AKIDFILE", "sts"));
    assert_eq!(asked[0].headers["host"], "sts.eu-west-1.amazonaws.com", "the signed host is kept");
}

#[test]
fn a_profile_in_a_flag_comes_before_the_keys_in_the_environment() {
    let aws = Aws::start(as_aws);
    aws.write("credentials", "[own]\naws_access_key_id=AKIDOWN\naws_secret_access_key=hunter2");
    let role = format!("region=eu-west-1\nrole_arn={ROLE}");
    let roles = format!(
        "[profile a]\n{role}\nsource_profile=own\n[profile b]\n{role}\ncredential_source=Environment"
    );
    aws.write("config", &format!("[profile own]\nregion=us-east-2\n{roles}"));
    let keys = [("AWS_ACCESS_KEY_ID", "AKIDEXAMPLE"), ("AWS_SECRET_ACCESS_KEY", "hunter2")];
    assert_eq!(aws.signs_with(&["--aws-profile", "own"], &keys), "AKIDOWN us-east-2");
    for (profile, asker) in [("a", "AKIDOWN"), ("b", "AKIDEXAMPLE")] {
        assert_eq!(
            aws.signs_with(&["--aws-profile", profile], &keys),
            "AKIDASSUMEDROLE0 eu-west-1"
        );
        assert_eq!(scope(aws.services.calls().last().unwrap())[0], asker);
    }
    aws.run(&["--aws-profile", "tpyo", "--aws-region", "r"], &keys).0.ends(2, "is missing");
}

#[cfg(unix)]
#[test]
fn a_profile_can_name_a_program() {
    let aws = Aws::start(as_aws);
    let keys = json!({"Version": 1, "AccessKeyId": "AKIDPROGRAM", "SecretAccessKey": "hunter2"});
    let file = aws.write("keys.json", &keys.to_string());
    aws.write("config", &format!("[default]\nregion=r\ncredential_process=/bin/cat {file}"));
    assert_eq!(aws.signs_with(&[], &[]), "AKIDPROGRAM r");
}

#[test]
fn a_web_identity_comes_before_a_container_and_that_before_an_instance() {
    let aws = Aws::start(as_aws);
    let (token, container) = (aws.write("token", "hunter2-web"), aws.services.to("container"));
    let variables = [
        ("AWS_REGION", "eu-west-1"),
        ("AWS_CONTAINER_CREDENTIALS_FULL_URI", &container),
        ("AWS_WEB_IDENTITY_TOKEN_FILE", &token),
        ("AWS_ROLE_ARN", ROLE),
    ];
    assert_eq!(aws.signs_with(&[], &variables), "AKIDWEBIDENTITY0 eu-west-1");
    assert_eq!(aws.signs_with(&[], &variables[..2]), "AKIDCONTAINER eu-west-1");
    assert_eq!(aws.signs_with(&[], &variables[..1]), "AKIDINSTANCE eu-west-1");
}

#[test]
fn a_source_that_fails_is_not_replaced_by_the_role_of_the_instance() {
    let aws = Aws::start(as_aws);
    aws.refuses(&[("AWS_PROFILE", "tpyo")], r#"the profile "tpyo" is missing"#);
    let web = |file| [("AWS_WEB_IDENTITY_TOKEN_FILE", file), ("AWS_ROLE_ARN", ROLE)];
    let expired = aws.write("token", "hunter2-expired");
    aws.refuses(&web(&expired), "cannot sign for AWS");
    aws.refuses(&web("absent"), "absent: cannot read");
    let container = aws.services.to("other");
    aws.refuses(&[("AWS_CONTAINER_CREDENTIALS_FULL_URI", &container)], "not authorized");
    aws.write("config", "[default]\ncredential_process=./absent");
    aws.refuses(&[], "cannot run ./absent");
    assert!(aws.services.calls().iter().all(|call| !call.path.starts_with("/latest")));
}

#[test]
fn without_credentials_nothing_is_sent() {
    let aws = Aws::start(as_aws);
    aws.refuses(&[("AWS_EC2_METADATA_DISABLED", "true")], "found no credentials");
    let nobody = format!("http://127.0.0.1:{}", free_port());
    aws.refuses(&[("AWS_EC2_METADATA_SERVICE_ENDPOINT", &nobody)], "found no credentials");
    assert!(aws.services.calls().is_empty());
}

#[test]
fn credentials_are_refreshed_during_a_job_even_after_a_failure() {
    each_server(|site| {
        let fetches = AtomicUsize::new(0);
        let aws = Aws::start(move |_| match fetches.fetch_add(1, Relaxed) {
            // Keys are replaced once they have less than two minutes left.
            0 => {
                let soon = jiff::Timestamp::now() + jiff::SignedDuration::from_secs(115);
                keys("AKIDFIRST", &soon.to_string())
            }
            1 => Answer::Reply(503, String::new()),
            _ => keys("AKIDSECOND", FAR_FUTURE),
        });
        let server = site.server.clone();
        let cluster = Proxy::start(move |call| call.forward(&server));
        let container = aws.services.to("container");
        let variables = [("AWS_REGION", "r"), ("AWS_CONTAINER_CREDENTIALS_FULL_URI", &container)];
        let load = aws.command(&["load", "--to", &cluster.to(&site.name)], &variables);
        Run::of(load, &numbered(5)).ends(0, "trying again after refreshing the AWS credentials");
        site.assert_stamped(5);

        let calls = cluster.calls();
        assert_eq!(scope(&calls[0])[0], "AKIDFIRST");
        assert!(calls[1..].iter().all(|call| scope(call)[0] == "AKIDSECOND"));
        assert_eq!(aws.services.calls().len(), 3);
    });
}
