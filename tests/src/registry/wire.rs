//! This module speaks just enough HTTP and TLS to serve one request on each connection.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig, ServerConnection, StreamOwned};

/// This is a GET request.
#[derive(Debug, Clone)]
pub struct Request {
    /// The client asked for this.
    pub path: String,
    headers: Vec<(String, String)>,
}

impl Request {
    /// Returns a header by its name in lower case.
    pub fn header(&self, name: &str) -> Option<&str> {
        let mut found = self.headers.iter().filter(|header| header.0 == name);
        let first = found.next().map(|header| header.1.as_str());
        assert!(found.next().is_none(), "`{name}` was sent twice");
        first
    }

    /// Returns whether the request is for a tarball, and not for metadata.
    pub fn is_for_tarball(&self) -> bool {
        self.path.contains("/-/")
    }
}

/// This is an HTTP answer, whose headers need not match its body.
#[derive(Debug, Clone)]
pub struct Reply {
    /// The answer has this status code.
    pub status: u16,
    /// This `Content-Length` is announced, whatever the body's length is.
    pub length: Option<usize>,
    /// These bytes are sent before the connection closes.
    pub body: Vec<u8>,
    headers: Vec<String>,
}

impl Reply {
    /// Makes an answer whose headers match its body.
    pub fn new(status: u16, body: impl AsRef<[u8]>) -> Self {
        Self {
            status,
            length: Some(body.as_ref().len()),
            body: body.as_ref().to_vec(),
            headers: Vec::new(),
        }
    }

    /// Adds a header.
    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.headers.push(format!("{name}: {value}\r\n"));
        self
    }
}

#[derive(Clone)]
pub(super) struct Tls {
    pub(super) authority: String,
    pub(super) client: String,
    config: Arc<ServerConfig>,
}

impl Tls {
    #[expect(deprecated, reason = "the product uses this provider")]
    pub(super) fn new(wants_client_certificate: bool) -> Self {
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority
            .distinguished_name
            .push(DnType::CommonName, "test authority");
        let authority =
            CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
        let issue = || {
            let key = KeyPair::generate().unwrap();
            let subject = CertificateParams::new(["127.0.0.1".to_owned()]).unwrap();
            (subject.signed_by(&key, &authority).unwrap(), key)
        };
        let ((server, server_key), (client, client_key)) = (issue(), issue());

        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let mut roots = RootCertStore::empty();
        roots.add(authority.der().clone()).unwrap();
        let clients = if wants_client_certificate {
            WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone())
                .build()
                .unwrap()
        } else {
            WebPkiClientVerifier::no_client_auth()
        };
        let server_key = PrivatePkcs8KeyDer::from(server_key.serialize_der());
        let config = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_client_cert_verifier(clients)
            .with_single_cert(vec![server.into()], server_key.into());
        Self {
            authority: authority.pem(),
            client: client.pem() + &client_key.serialize_pem(),
            config: config.unwrap().into(),
        }
    }
}

pub(super) fn serve(
    stream: TcpStream,
    tls: Option<Tls>,
    answer: impl FnOnce(&Request) -> Reply,
) -> io::Result<()> {
    match tls {
        Some(tls) => exchange(
            StreamOwned::new(ServerConnection::new(tls.config).unwrap(), stream),
            answer,
        ),
        None => exchange(stream, answer),
    }
}

fn exchange(
    mut stream: impl Read + Write,
    answer: impl FnOnce(&Request) -> Reply,
) -> io::Result<()> {
    let lines = BufReader::new(&mut stream).lines();
    let head: Vec<_> = lines
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect();
    let Some(path) = head.first().and_then(|line| line.split(' ').nth(1)) else {
        return Ok(());
    };
    let headers = head.iter().filter_map(|line| line.split_once(": "));
    let reply = answer(&Request {
        path: path.to_owned(),
        headers: headers
            .map(|(name, value)| (name.to_lowercase(), value.to_owned()))
            .collect(),
    });
    let length = reply
        .length
        .map(|length| format!("Content-Length: {length}\r\n"));
    let (status, headers) = (
        reply.status,
        reply.headers.concat() + &length.unwrap_or_default(),
    );
    let head = format!("HTTP/1.1 {status} Status\r\nConnection: close\r\n{headers}\r\n");
    stream.write_all(&[head.as_bytes(), &reply.body].concat())?;
    stream.flush()
}
