//! Registries that fail, lie, redirect, or sit behind a company's mirror, proxy and certificates.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Stdio;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::thread;

use acc_tests::registry::{Registry, Reply, Request};
use acc_tests::release::PACKAGE;
use acc_tests::{Run, TestContext};

use crate::world::{World, platform_package, walk};

const TOKEN: &str = "dummy-token";

/// 1.0.0 is installed, and 1.0.1 is on offer.
fn outdated() -> World {
    let world = World::new();
    world.publish("1.0.1");
    world
}

/// Another registry, with 1.0.1, that wants the token.
fn mirror(world: &World, registry: Registry) -> Registry {
    let release = world.pack("1.0.1");
    registry.publish(&release.platform);
    registry.publish(&release.wrapper);
    registry.intercept(|request, reply| {
        if request.header("authorization") != Some(&format!("Bearer {TOKEN}")) {
            *reply = Reply::new(401, "");
        }
    });
    registry
}

fn npmrc_for(registry: &Registry) -> String {
    format!(
        "registry={}\n//{}/npm/:_authToken={TOKEN}\n",
        registry.url(),
        registry.host()
    )
}

#[track_caller]
fn assert_updates(world: &World) {
    world.update(&[]).success();
    world.assert_runs("1.0.1");
}

#[test]
fn bad_metadata_is_named_and_is_never_up_to_date() {
    let world = World::new();
    world.update(&[]).success();
    let announcing = |length, body: &str| {
        let mut reply = Reply::new(200, body);
        reply.length = length;
        reply
    };
    for (reply, cause) in [
        (
            Reply::new(200, "\n<!DOCTYPE html><title>Sign in</title>"),
            "an HTML page",
        ),
        (Reply::new(200, "{\"versions\": "), "is invalid"),
        (Reply::new(200, "{}"), "its `latest` tag names no version"),
        (
            Reply::new(200, format!("{{\"versions\": {}", "[".repeat(100_000))),
            "is invalid",
        ),
        (announcing(Some(100), "{"), "was cut short"),
        (announcing(Some((64 << 20) + 1), "{"), "is over 64 MiB"),
        (
            announcing(None, &" ".repeat((64 << 20) + 1)),
            "is over 64 MiB",
        ),
        (Reply::new(404, ""), "HTTP status 404"),
        (Reply::new(503, ""), "HTTP status 503"),
        (
            Reply::new(429, "").with("Retry-After", "3600"),
            "for 3600 s",
        ),
        (
            Reply::new(302, "").with("Location", "/npm/again"),
            "redirects without end",
        ),
        (
            Reply::new(302, "").with("Location", "file:///x"),
            "redirects to no web address",
        ),
    ] {
        world
            .registry
            .intercept(move |_, proper| *proper = reply.clone());
        world.assert_refuses(cause);
    }
    world.update(&["--check"]).exits(4).says("redirects");
}

#[test]
fn a_bad_download_is_named() {
    type Harm = fn(&mut Reply);
    let world = outdated();
    let harms: [(Harm, &str); 6] = [
        (
            |reply| reply.body.truncate(reply.body.len() / 2),
            "cut short",
        ),
        (
            |reply| *reply = Reply::new(200, &reply.body[..reply.body.len() / 2]),
            "cut short",
        ),
        (|reply| reply.body[5000] ^= 1, "fails its integrity check"),
        (|reply| reply.body[4] ^= 1, "fails its integrity check"),
        (
            |reply| *reply = Reply::new(200, "<html>").with("Content-Type", "text/html"),
            "an HTML page",
        ),
        (|reply| reply.length = Some(2 << 30), "is over 1 GiB"),
    ];
    for (harm, cause) in harms {
        world.registry.intercept(move |request, reply| {
            if request.header("range").is_some() {
                reply.body.clear();
            } else if request.is_for_tarball() {
                harm(reply);
            }
        });
        world.assert_refuses(cause);
    }
}

#[test]
fn a_weak_or_missing_digest_is_refused_before_the_download() {
    let world = outdated();
    for integrity in [
        "sha1-hvfkN/qlp/zhXR3cuerq6jd2Z7g=".into(),
        serde_json::Value::Null,
    ] {
        world.registry.edit(&platform_package(), |packument| {
            packument["versions"]["1.0.1"]["dist"]["integrity"] = integrity;
        });
        world.assert_refuses("no SHA-256 or stronger digest");
    }
    assert!(
        !world
            .registry
            .take_requests()
            .iter()
            .any(Request::is_for_tarball)
    );
}

#[test]
fn a_registry_that_is_silent_or_gone_is_given_up_on() {
    let mut world = World::new();
    world.set("UPDATER_TEST_HASTE", "silence");
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    world.write(
        ".npmrc",
        format!("registry=http://{}", silent.local_addr().unwrap()),
    );
    world.assert_refuses("timed out");

    // It closes each connection unanswered.
    thread::spawn(move || silent.incoming().take(6).for_each(drop));
    world.assert_refuses("cannot reach http://127.0.0.1");
}

#[test]
fn a_broken_download_resumes_whether_or_not_the_server_knows_ranges() {
    for knows_ranges in [true, false] {
        let world = World::new();
        let whole = fs_err::read(world.publish("1.0.1").platform).unwrap();
        let breaks = AtomicUsize::new(0);
        world.registry.intercept(move |request, reply| {
            if request.is_for_tarball() {
                if !knows_ranges {
                    *reply = Reply::new(200, &whole);
                }
                match breaks.fetch_add(1, Ordering::Relaxed) {
                    0 => reply.body.truncate(1000),
                    1 => reply.body.truncate(if knows_ranges { 2000 } else { 3000 }),
                    _ => {}
                }
            }
        });
        assert_updates(&world);
        let requests = world.registry.take_requests();
        let ranges: Vec<_> = requests
            .iter()
            .filter_map(|request| request.header("range"))
            .collect();
        assert_eq!(ranges, ["bytes=1000-", "bytes=3000-"]);
    }
}

#[test]
fn passing_failures_are_retried_no_sooner_than_asked() {
    let world = outdated();
    let (count, started) = (AtomicUsize::new(0), std::time::Instant::now());
    world.registry.intercept(
        move |_, reply| match count.fetch_add(1, Ordering::Relaxed) {
            0 => *reply = Reply::new(500, ""),
            1 => *reply = Reply::new(429, "").with("Retry-After", "1"),
            2 if started.elapsed().as_secs() < 1 => *reply = Reply::new(403, ""),
            4 => (reply.length, reply.body) = (None, reply.body[..1000].to_vec()),
            _ => {}
        },
    );
    assert_updates(&world);
}

#[test]
fn metadata_is_revalidated_every_time() {
    let world = World::new();
    world.update(&[]).success();
    world.registry.intercept(|_, reply| {
        if reply.status != 304 {
            *reply = Reply::new(400, "");
        }
    });
    world.update(&[]).success().says("up to date");
    world.registry.intercept(|_, _| {});
    world.move_to("1.0.1");
}

#[test]
fn a_mirror_under_a_sub_path_with_a_token_and_a_private_authority() {
    let world = World::new();
    let mirror = mirror(&world, Registry::start_with_tls());
    // Its metadata still names the registry that the release was published to.
    mirror.edit(&platform_package(), |packument| {
        let address = &mut packument["versions"]["1.0.1"]["dist"]["tarball"];
        *address = address
            .as_str()
            .unwrap()
            .replace(&mirror.url(), &world.registry.url())
            .into();
    });
    world.write(".npmrc", npmrc_for(&mirror) + "strict-ssl=false");
    world
        .assert_refuses("cannot trust the certificate")
        .says("`cafile`");

    let authority = world.write("company.pem", mirror.authority());
    let mut check = world.updater(&["--check"]);
    check
        .env("npm_config_ca", mirror.authority())
        .run()
        .success();
    if cfg!(target_os = "linux") {
        for variable in ["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE"] {
            world
                .updater(&["--check"])
                .env(variable, &authority)
                .run()
                .success();
        }
    }
    let saved_on_windows =
        (npmrc_for(&mirror) + "cafile = ~/company.pem ; ours\n").replace('\n', "\r\n");
    world.write(".npmrc", format!("\u{feff}{saved_on_windows}"));
    assert_updates(&world);
    assert!(world.registry.take_requests().is_empty());
}

#[test]
fn https_never_redirects_to_http() {
    let world = World::around(TestContext::new(), Registry::start_with_tls()).with_first_release();
    world.write("company.pem", world.registry.authority());
    world.write(".npmrc", "cafile=~/company.pem");
    let plain = Registry::start();
    let address = plain.url();
    world
        .registry
        .intercept(move |_, reply| *reply = Reply::new(302, "").with("Location", &address));
    world.assert_refuses("from HTTPS to plain HTTP");
    assert!(plain.take_requests().is_empty());
}

#[test]
fn a_token_never_leaves_its_host() {
    let world = outdated();
    let mirror = mirror(&world, Registry::start());
    world.write(".npmrc", npmrc_for(&mirror));
    let storage = format!("http://{}", world.registry.host());
    mirror.intercept(move |request, reply| {
        if request.is_for_tarball() {
            *reply = Reply::new(307, "").with("Location", &format!("{storage}{}", request.path));
        }
    });
    assert_updates(&world);
    assert!(
        mirror
            .take_requests()
            .iter()
            .all(|request| request.header("authorization").is_some())
    );
    let [redirected] = &world.registry.take_requests()[..] else {
        panic!()
    };
    assert_eq!(redirected.header("authorization"), None);
}

#[test]
fn a_secret_never_appears_in_an_error_or_a_file() {
    let world = outdated();
    let host = world.registry.host();
    world.registry.intercept(|request, reply| {
        *reply = match request.header("authorization") {
            Some(sent) => Reply::new(401, format!("{sent} is not valid")),
            None => Reply::new(400, ""),
        };
    });
    for (npmrc, cause) in [
        (npmrc_for(&world.registry), "HTTP status 401"),
        (
            format!("registry=http://me:{TOKEN}@{host}/npm?key={TOKEN}"),
            "HTTP status 401",
        ),
        (
            format!("registry=://me:{TOKEN}@{host}"),
            "npm setting `registry`",
        ),
        (
            format!("proxy=http://me:{TOKEN}@[bad"),
            "npm setting `proxy`",
        ),
        (
            format!("//{host}/:_authToken=\"{TOKEN}\\n.\""),
            "npm setting `_authToken`",
        ),
    ] {
        world.write(".npmrc", npmrc);
        assert!(!world.assert_refuses(cause).to_string().contains(TOKEN));
        for (path, _) in walk(&world.data()) {
            assert!(
                !fs_err::read_to_string(path)
                    .unwrap_or_default()
                    .contains(TOKEN)
            );
        }
    }
}

#[test]
fn the_users_settings_choose_the_registry_and_a_projects_never_do() {
    let world = World::new();
    let mirror = mirror(&world, Registry::start());
    world.write("project/.npmrc", npmrc_for(&mirror));
    world.write("project/package.json", "{}");
    let latest = |variables: &[(&str, &str)]| {
        let mut check = world.updater(&["--check", "--json"]);
        check.envs(variables.iter().copied()).run().data()["latest"].take()
    };
    assert_eq!(latest(&[]), "1.0.0");
    assert_eq!(latest(&[("npm_config_userconfig", ".npmrc")]), "1.0.0");

    let scoped = npmrc_for(&mirror)
        .replace("registry=", "@test:registry=")
        .replace(TOKEN, "${SECRET}");
    world.write(".npmrc", scoped);
    assert_eq!(latest(&[("SECRET", TOKEN)]), "1.0.1");
    assert_eq!(latest(&[("NPM_CONFIG_USERCONFIG", "/dev/null")]), "1.0.0");

    world.write(".npmrc", " ".repeat((1 << 20) + 1));
    world.assert_refuses(".npmrc` is over 1 MiB");
}

#[test]
fn a_proxy_is_used_unless_the_host_is_excepted() {
    let world = World::new();
    let proxy = mirror(&world, Registry::start());
    proxy.intercept(|_, _| {});
    let address = format!("http://me:pw@{}", proxy.host());
    for (npmrc, variables, is_used) in [
        (format!("proxy={address}"), vec![], true),
        (String::new(), vec![("HTTP_PROXY", &*address)], true),
        (
            String::new(),
            vec![("http_proxy", &address), ("no_proxy", "a.test,127.0.0.1")],
            false,
        ),
        (
            format!("https-proxy={address}\nnoproxy=127.0.0.1"),
            vec![],
            false,
        ),
    ] {
        world.write(".npmrc", npmrc);
        world.updater(&["--check"]).envs(variables).run().success();
        let requests = proxy.take_requests();
        let logins: Vec<_> = requests
            .iter()
            .map(|one| one.header("proxy-authorization"))
            .collect();
        assert_eq!(logins, vec![Some("Basic bWU6cHc="); is_used.into()]);
    }
}

#[test]
fn a_release_younger_than_the_minimum_age_waits() {
    let world = outdated();
    world.write(".npmrc", "min-release-age=3");
    let publish_at = |time: &str| {
        world.registry.edit(PACKAGE, |packument| {
            packument["time"]["1.0.1"] = time.into();
        });
    };
    publish_at("2999-01-01T00:00:00.000Z");
    assert_eq!(world.update(&["--json"]).data()["reason"], "too_recent");
    publish_at("2020-01-01T00:00:00.000Z");
    assert_updates(&world);
}

#[test]
fn https_is_tunnelled_through_a_proxy_with_a_client_certificate() {
    let world =
        World::around(TestContext::new(), Registry::start_with_mutual_tls()).with_first_release();
    world.publish("1.0.1");
    world.write("company.pem", world.registry.authority());
    world.write("me.pem", world.registry.client_identity());
    world.write(".npmrc", "cafile=~/company.pem");
    world.assert_refuses("https://127.0.0.1");

    let (proxy, host) = (
        TcpListener::bind("127.0.0.1:0").unwrap(),
        world.registry.host(),
    );
    let npmrc = format!(
        "cafile=~/company.pem\n//{host}/:certfile=~/me.pem\n//{host}/:keyfile=~/me.pem\nhttps-proxy=http://{}",
        proxy.local_addr().unwrap()
    );
    world.write(".npmrc", npmrc);
    let (tell, asked) = mpsc::channel();
    let expected = format!("CONNECT {host} HTTP/1.1");
    thread::spawn(move || {
        for mut client in proxy.incoming().flatten().take(3) {
            let lines = BufReader::new(&client).lines().map(Result::unwrap);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            tell.send(head[0].clone()).unwrap();
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
            let server = TcpStream::connect(&host).unwrap();
            for (from, to) in [(&client, &server), (&server, &client)] {
                let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
                thread::spawn(move || io::copy(&mut from, &mut to));
            }
        }
    });
    assert_updates(&world);
    assert_eq!(asked.try_iter().collect::<Vec<_>>(), [&*expected; 3]);
}

#[test]
fn a_download_draws_a_progress_bar_on_a_terminal_only() {
    let mut world = outdated();
    world.set("TERM", "xterm");
    assert_eq!(world.update(&[]).success().stderr, "");

    world.publish("1.0.2");
    let terminal = nix::pty::openpty(None, None).unwrap();
    let update = world
        .updater(&[])
        .stdout(Stdio::null())
        .stderr(terminal.slave)
        .spawn();
    let screen = BufReader::new(std::fs::File::from(terminal.master));
    let drawn: Vec<_> = screen.bytes().map_while(Result::ok).collect();
    assert!(update.unwrap().wait().unwrap().success());
    let drawn = String::from_utf8(drawn).unwrap();
    assert!(
        drawn.contains("@1.0.2 ") && drawn.contains("KiB"),
        "{drawn:?}"
    );
}
