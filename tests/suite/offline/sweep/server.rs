//! A small API server on loopback, whose answers a test can interfere with.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use base64::prelude::*;
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use crate::support::*;

/// Each group's version, with its kinds.
const KINDS: [(&str, &[&str]); 4] = [
    ("v1", &["ConfigMap", "Pod", "Secret", "ServiceAccount"]),
    ("apps/v1", &["Deployment"]),
    ("batch/v1", &["Job"]),
    ("shop.example/v1", &["Order"]),
];
/// Whatever the client asks for, so that short lists have pages too.
const PAGE_SIZE: usize = 3;

pub struct Request {
    pub method: String,
    pub path: String,
    pub query: HashMap<String, String>,
    pub headers: HashMap<String, String>,
    body: Value,
}

pub enum Reply {
    Status(u16),
    Json(Value),
    Silence,
}

/// Sees each request first. It may change the objects, or answer in the server's place.
type Meddler = dyn FnMut(&Request, &mut Vec<Value>) -> Option<Reply> + Send;

struct State {
    objects: Vec<Value>,
    meddler: Box<Meddler>,
}

pub struct Server {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Server {
    /// The objects are put in the namespace `shop`, unless they state another.
    pub fn start(
        objects: impl IntoIterator<Item = Manifest>,
        meddler: impl FnMut(&Request, &mut Vec<Value>) -> Option<Reply> + Send + 'static,
    ) -> Self {
        let objects = objects.into_iter().map(stored).collect();
        let state = Arc::new(Mutex::new(State { objects, meddler: Box::new(meddler) }));
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { url: format!("http://{}", listener.local_addr().unwrap()), state };
        let state = Arc::clone(&server.state);
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let state = Arc::clone(&state);
                thread::spawn(move || serve(stream, &state));
            }
        });
        server
    }

    /// The names of what is left, apart from Helm's records.
    pub fn names(&self) -> Vec<String> {
        let objects = &self.state.lock().unwrap().objects;
        objects.iter().filter(|it| it["kind"] != "Secret").map(|it| name_of(it).into()).collect()
    }
}

impl Request {
    pub fn lists(&self, plural: &str) -> bool {
        self.method == "GET" && self.path.ends_with(&format!("/{plural}"))
    }

    pub fn deletes(&self, name: &str) -> bool {
        self.method == "DELETE" && self.path.ends_with(&format!("/{name}"))
    }
}

/// With what the API server adds.
pub fn stored(object: Manifest) -> Value {
    let uid = format!("uid-{}", name_of(&object.0));
    let namespace = object.0["metadata"]["namespace"].as_str().unwrap_or("shop").to_owned();
    (object.within(&namespace).set(&["metadata", "uid"], uid))
        .set(&["metadata", "resourceVersion"], "1")
        .set(&["metadata", "creationTimestamp"], "2020-01-01T00:00:00Z")
        .0
}

/// Helm's record of a revision, as the Secret driver keeps it.
pub fn record(release: &str, revision: u32, status: &str, manifest: &str) -> Manifest {
    let content = json!({"version": revision, "info": {"status": status}, "manifest": manifest});
    let encoded = BASE64_STANDARD.encode(BASE64_STANDARD.encode(content.to_string()));
    object("v1", "Secret", &format!("sh.helm.release.v1.{release}.v{revision}"))
        .labelled("owner", "helm")
        .labelled("name", release)
        .set(&["data", "release"], encoded)
}

fn serve(stream: TcpStream, state: &Mutex<State>) -> Option<()> {
    let mut reader = BufReader::new(&stream);
    loop {
        let request = read_request(&mut reader)?;
        let reply = {
            let State { objects, meddler } = &mut *state.lock().unwrap();
            meddler(&request, objects).unwrap_or_else(|| answer(&request, objects))
        };
        let (status, body) = match reply {
            // As a proxy, it is also the far end of the tunnel.
            _ if request.method == "CONNECT" => (200, String::new()),
            Reply::Status(code) => (code, json!({"kind": "Status", "code": code}).to_string()),
            Reply::Json(body) => (200, body.to_string()),
            Reply::Silence => continue,
        };
        let text = format!("HTTP/1.1 {status} -\r\nContent-Length: {}\r\n\r\n{body}", body.len());
        (&stream).write_all(text.as_bytes()).ok()?;
    }
}

fn read_request(reader: &mut BufReader<&TcpStream>) -> Option<Request> {
    let mut lines = reader.by_ref().lines().map_while(Result::ok).take_while(|it| !it.is_empty());
    let first = lines.next()?;
    let header =
        |line: String| line.split_once(": ").map(|(key, it)| (key.to_lowercase(), it.into()));
    let headers: HashMap<_, String> = lines.filter_map(header).collect();
    let mut body = vec![0; headers.get("content-length").map_or(0, |it| it.parse().unwrap())];
    reader.read_exact(&mut body).ok()?;

    let (method, target) = first.rsplit_once(' ')?.0.split_once(' ')?;
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let pairs = query.split('&').filter_map(|pair| pair.split_once('='));
    let query = pairs.map(|(key, value)| (key.into(), decoded(value))).collect();
    let body = serde_json::from_slice(&body).unwrap_or_default();
    Some(Request { method: method.into(), path: path.into(), query, headers, body })
}

fn plural(kind: &str) -> String {
    kind.to_lowercase() + "s"
}

fn answer(request: &Request, objects: &mut Vec<Value>) -> Reply {
    let path = request.path.trim_start_matches("/apis").trim_start_matches("/api");
    if path.is_empty() {
        let group = |version: &str| json!({"name": version.trim_end_matches("/v1"), "versions": [{"groupVersion": version, "version": "v1"}]});
        return Reply::Json(
            json!({"groups": Vec::from_iter(KINDS[1..].iter().map(|it| group(it.0)))}),
        );
    }
    if let Some((version, kinds)) = KINDS.iter().find(|(version, _)| path[1..] == **version) {
        let resource = |kind: &&str| json!({"name": plural(kind), "singularName": "", "kind": kind, "namespaced": true, "verbs": ["list", "delete"]});
        return Reply::Json(
            json!({"groupVersion": version, "resources": Vec::from_iter(kinds.iter().map(resource))}),
        );
    }
    if request.method == "GET" {
        return list(request, objects);
    }
    let is_it =
        |it: &Value| path.ends_with(&format!("/{}/{}", plural(text(&it["kind"])), name_of(it)));
    let Some(place) = objects.iter().position(is_it) else { return Reply::Status(404) };
    let differs = |key: &&str| {
        request.body["preconditions"]
            .get(key)
            .is_some_and(|it| *it != objects[place]["metadata"][key])
    };
    if ["uid", "resourceVersion"].iter().any(differs) {
        return Reply::Status(409);
    }
    objects.remove(place);
    Reply::Status(200)
}

fn list(request: &Request, objects: &[Value]) -> Reply {
    let terms = request.query.get("labelSelector").into_iter().flat_map(|it| it.split(','));
    let terms = Vec::from_iter(terms.filter_map(|term| term.split_once('=')));
    let is_listed = |object: &&Value| {
        let holds = |(key, value): &(&str, &str)| {
            (object["metadata"]["labels"][key.trim_end_matches('!')] == *value)
                != key.ends_with('!')
        };
        request.lists(&plural(text(&object["kind"]))) && terms.iter().all(holds)
    };
    let start = request.query.get("continue").map_or(0, |it| it.parse().unwrap());
    let mut items = Vec::from_iter(objects.iter().filter(is_listed).skip(start));
    let has_more = request.query.contains_key("limit") && items.len() > PAGE_SIZE;
    items.truncate(if has_more { PAGE_SIZE } else { usize::MAX });
    let next = has_more.then(|| (start + PAGE_SIZE).to_string());
    Reply::Json(json!({"metadata": {"continue": next}, "items": items}))
}
