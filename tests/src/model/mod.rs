//! This module serves a scripted model on loopback. The test gives each of its answers.
//!
//! One server speaks all four wire formats and serves any number of sessions. A session's prompts
//! carry its [`Conversation::tag`], by which its requests are told apart.

mod request;
mod wire;

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

pub use request::Request;
pub use wire::Step;
use wire::Wire;

/// This is the model server. It lives as long as the test process.
#[derive(Debug)]
pub struct Model {
    address: SocketAddr,
    routes: Routes,
}

type Routes = Arc<Mutex<Vec<(String, Sender<Question>)>>>;

impl Model {
    /// Starts listening on a free port.
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let model = Self {
            address: listener.local_addr().unwrap(),
            routes: Routes::default(),
        };
        let routes = model.routes.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let routes = routes.clone();
                // An error here is a client that hung up, which its own test will notice.
                thread::spawn(move || serve(&stream, &routes));
            }
        });
        model
    }

    /// Returns the server's address, with no path.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Starts listening for one more session.
    pub fn conversation(&self) -> Conversation {
        let (sender, questions) = mpsc::channel();
        let mut routes = self.routes.lock().unwrap();
        let tag = format!("conversation-{}-tag", routes.len());
        routes.push((tag.clone(), sender));
        Conversation { tag, questions }
    }
}

/// A conversation receives the requests of one session.
#[derive(Debug)]
pub struct Conversation {
    tag: String,
    questions: Receiver<Question>,
}

impl Conversation {
    /// Returns the word that the session's prompts must contain.
    pub fn tag(&self) -> &str {
        &self.tag
    }

    /// Returns the next request, if one comes within `timeout`.
    pub fn next(&self, timeout: Duration) -> Option<Question> {
        self.questions.recv_timeout(timeout).ok()
    }
}

/// A question is a request whose client is waiting for the model.
#[derive(Debug)]
pub struct Question {
    /// The client sent this request.
    pub request: Request,
    answer: Sender<Step>,
}

impl Question {
    /// Lets the client go on.
    pub fn answer(self, step: Step) {
        self.answer.send(step).unwrap();
    }
}

fn serve(mut stream: &TcpStream, routes: &Routes) -> io::Result<()> {
    let (path, body) = read_request(stream)?;
    let body = serde_json::from_slice(&body).unwrap_or_default();
    let Some(wire) = Wire::at(&path, &body) else {
        return stream.write_all(b"HTTP/1.1 404 Not Found\r\nconnection: close\r\n\r\n");
    };
    // Clients also ask the model for titles and summaries, which no test cares about.
    let step = wire
        .is_turn(&body)
        .then(|| ask(Request::new(wire, body), routes))
        .flatten()
        .unwrap_or_else(|| Step::Say("ok".to_owned()));
    let events = wire.encode(&step);
    write!(
        stream,
        "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ncontent-length: {}\r\n\
         connection: close\r\n\r\n{events}",
        events.len()
    )
}

fn ask(request: Request, routes: &Routes) -> Option<Step> {
    let text = request.text();
    let (answer, step) = mpsc::channel();
    {
        let routes = routes.lock().unwrap();
        let (_, listener) = routes.iter().find(|(tag, _)| text.contains(tag))?;
        listener.send(Question { request, answer }).ok()?;
    }
    step.recv().ok()
}

fn read_request(stream: &TcpStream) -> io::Result<(String, Vec<u8>)> {
    let mut reader = BufReader::new(stream);
    let head: Vec<String> = (&mut reader)
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect();
    let path = head.first().and_then(|line| line.split([' ', '?']).nth(1));
    let length = head
        .iter()
        .filter_map(|line| line.split_once(':'))
        .find(|(name, _)| name.eq_ignore_ascii_case("content-length"))
        .map_or(0, |(_, value)| value.trim().parse().unwrap());
    let mut body = vec![0; length];
    reader.read_exact(&mut body)?;
    Ok((path.unwrap_or_default().to_owned(), body))
}
