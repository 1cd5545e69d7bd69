//! A provider on loopback that speaks TLS. It is also a proxy, so no name is ever looked up.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use crate::support::Sandbox;

const CERTIFIED_NAMES: [&str; 4] = [
    "*.example.test",
    "*.wild.test",
    "localhost",
    "api.anthropic.com",
];
const TLS_HANDSHAKE: u8 = 0x16;

/// Writes the bytes of a reply. An error closes the connection.
type Handler = dyn Fn(&SeenRequest, &mut dyn Write) -> io::Result<()> + Send + Sync;

#[derive(Debug, Clone)]
pub struct SeenRequest {
    /// The request line and the headers.
    pub head: String,
    pub body: String,
}

impl SeenRequest {
    pub fn target(&self) -> &str {
        self.head.split(' ').nth(1).unwrap()
    }

    pub fn header(&self, wanted: &str) -> Option<&str> {
        let mut headers = self.head.lines().filter_map(|line| line.split_once(": "));
        let (_, value) = headers.find(|(name, _)| name.eq_ignore_ascii_case(wanted))?;
        Some(value)
    }
}

#[derive(Clone)]
pub struct MockProvider {
    pub port: u16,
    authority: String,
    tls: Arc<ServerConfig>,
    handler: Arc<Handler>,
    seen: Arc<Mutex<Vec<SeenRequest>>>,
}

impl MockProvider {
    pub fn start(
        handler: impl Fn(&SeenRequest, &mut dyn Write) -> io::Result<()> + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (authority, tls) = certificates();
        let provider = Self {
            port: listener.local_addr().unwrap().port(),
            authority,
            tls: Arc::new(tls),
            handler: Arc::new(handler),
            seen: Arc::default(),
        };
        let server = provider.clone();
        thread::spawn(move || {
            for stream in listener.incoming() {
                let server = server.clone();
                thread::spawn(move || server.accept(stream?));
            }
        });
        provider
    }

    /// Makes this provider the proxy of the repository's commands, and the only one they trust.
    pub fn serve(&self, sandbox: Sandbox) -> Sandbox {
        let path = sandbox.outside("authority.pem");
        std::fs::write(&path, &self.authority).unwrap();
        let address = format!("http://127.0.0.1:{}", self.port);
        sandbox
            .with_env("SSL_CERT_FILE", path.to_str().unwrap())
            .with_env("HTTPS_PROXY", &address)
            .with_env("HTTP_PROXY", &address)
    }

    pub fn requests(&self) -> Vec<SeenRequest> {
        self.seen.lock().unwrap().clone()
    }

    fn accept(&self, mut stream: TcpStream) -> io::Result<()> {
        stream.set_nodelay(true)?;
        let mut first = [0];
        stream.peek(&mut first)?;
        match first[0] {
            TLS_HANDSHAKE => {}
            b'C' => {
                let connect = read_request(&mut BufReader::new(&stream))?;
                if connect.target() == "down.test:443" {
                    return stream.write_all(b"HTTP/1.1 502 Bad Gateway\r\n\r\n");
                }
                stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
            }
            _ => return self.answer_all(stream),
        }
        let connection = ServerConnection::new(Arc::clone(&self.tls)).unwrap();
        self.answer_all(StreamOwned::new(connection, stream))
    }

    fn answer_all(&self, stream: impl Read + Write) -> io::Result<()> {
        let mut stream = BufReader::new(stream);
        loop {
            let request = read_request(&mut stream)?;
            self.seen.lock().unwrap().push(request.clone());
            (self.handler)(&request, stream.get_mut())?;
        }
    }
}

fn read_request(stream: &mut impl BufRead) -> io::Result<SeenRequest> {
    let mut request = SeenRequest {
        head: String::new(),
        body: String::new(),
    };
    while !request.head.ends_with("\r\n\r\n") {
        if stream.read_line(&mut request.head)? == 0 {
            return hang_up().map(|()| request);
        }
    }
    let length = request.header("content-length").unwrap_or("0");
    let mut body = stream.take(length.parse().unwrap());
    body.read_to_string(&mut request.body)?;
    Ok(request)
}

/// Returns an authority's certificate, and a server's settings with a certificate from it.
fn certificates() -> (String, ServerConfig) {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(DnType::CommonName, "a test");
    let authority = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
    let key = KeyPair::generate().unwrap();
    let params = CertificateParams::new(CERTIFIED_NAMES.map(String::from)).unwrap();
    let certificate = params.signed_by(&key, &authority).unwrap();
    let key = PrivatePkcs8KeyDer::from(key.serialize_der());
    #[expect(deprecated, reason = "pretag is built with ring alone")]
    let crypto = Arc::new(rustls::crypto::ring::default_provider());
    let config = ServerConfig::builder_with_provider(crypto)
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![certificate.der().clone()], key.into())
        .unwrap();
    (authority.pem(), config)
}

pub fn reply(out: &mut dyn Write, status: u16, body: &str) -> io::Result<()> {
    let length = body.len();
    let text = format!(
        "HTTP/1.1 {status} -\r\ncontent-type: application/json\r\ncontent-length: {length}\r\n\r\n{body}"
    );
    out.write_all(text.as_bytes())?;
    out.flush()
}

pub fn begin_stream(out: &mut dyn Write) -> io::Result<()> {
    out.write_all(
        b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n",
    )
}

/// Sends one chunk at once. An empty one ends the stream.
pub fn chunk(out: &mut dyn Write, text: &str) -> io::Result<()> {
    out.write_all(format!("{:x}\r\n{text}\r\n", text.len()).as_bytes())?;
    out.flush()
}

pub fn hang_up() -> io::Result<()> {
    Err(io::ErrorKind::ConnectionAborted.into())
}
