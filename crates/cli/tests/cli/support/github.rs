//! A stand-in for GitHub. The real gh reaches its API through a Unix socket, and a script answers `gh pr`.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};
use tiny_http::{Header, Method, Request, Response, Server};

use super::{Outcome, World};

/// So that every list has several pages.
const PAGE_SIZE: usize = 2;

pub struct GitHub {
    state: Arc<Mutex<State>>,
    server: Arc<Server>,
}

#[derive(Default)]
pub struct State {
    /// The items of each list, by its path below the repository.
    pub lists: HashMap<String, Vec<Value>>,
    pub threads: Vec<Value>,
    pub log: String,
    /// The number of requests to refuse for the rate limit.
    pub limited: usize,
    /// The path and the body of each comment that was posted.
    pub posted: Vec<(String, String)>,
}

impl World {
    /// Adds a bare remote, and the stand-in for gh.
    pub fn connect(&self) {
        self.write_program("../bin/gh", include_str!("gh.sh"));
        self.sh("git init -q --bare ../remote && git remote add origin ../remote && git push -q origin main");
    }

    /// Each flag must be in the real gh's help, and each JSON field among those that it lists.
    pub fn assert_gh_calls_are_documented(&self) {
        let real = |args: &[&str]| {
            Outcome::of(
                self.command("/usr/bin/gh").args(args).env("GH_TOKEN", "dummy").env("GH_NO_UPDATE_NOTIFIER", "1"),
            )
        };
        for call in self.read("../home/github/calls").lines().filter(|call| !call.starts_with("api ")) {
            let words: Vec<_> = call.split(' ').collect();
            let help = real(&[words[0], words[1], "--help"]).exits(0).out;
            assert!(
                words.iter().filter(|word| word.starts_with("--")).all(|flag| help.contains(&format!("{flag} "))),
                "{call}"
            );
            if let Some(asked) = words.iter().skip_while(|word| **word != "--json").nth(1) {
                let fields = real(&[words[0], words[1], "--json"]).err;
                assert!(asked.split(',').all(|field| fields.contains(&format!("  {field}\n"))), "{call}: {fields}");
            }
        }
    }
}

impl GitHub {
    pub fn start(world: &World) -> Self {
        let socket = world.path("home/github/socket");
        world.write("../home/github/calls", "");
        world.write("../home/.config/gh/config.yml", &format!("http_unix_socket: {}\n", socket.display()));
        let github = Self { state: Arc::default(), server: Arc::new(Server::http_unix(&socket).unwrap()) };
        let (state, server) = (Arc::clone(&github.state), Arc::clone(&github.server));
        std::thread::spawn(move || {
            for mut request in server.incoming_requests() {
                let response = state.lock().unwrap().answer(&mut request);
                let _ = request.respond(response);
            }
        });
        github
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Adds a comment or a review by `login`, with the other fields of `more`.
    pub fn add(&self, list: &str, id: u64, login: &str, body: &str, more: Value) {
        self.state().add(list, id, login, body, more);
    }
}

impl Drop for GitHub {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

type Reply = Response<std::io::Cursor<Vec<u8>>>;

fn reply(status: u16, body: &Value) -> Reply {
    let kind = Header::from_bytes("content-type", "application/json; charset=utf-8").unwrap();
    Response::from_string(body.to_string()).with_status_code(status).with_header(kind)
}

impl State {
    fn add(&mut self, list: &str, id: u64, login: &str, body: &str, mut item: Value) {
        for (key, value) in [
            ("id", json!(id)),
            ("node_id", json!(format!("C{id}"))),
            ("user", json!({"login": login})),
            ("body", json!(body)),
        ] {
            item[key] = value;
        }
        self.lists.entry(list.to_owned()).or_default().push(item);
    }

    fn answer(&mut self, request: &mut Request) -> Reply {
        let body: Value = serde_json::from_reader(request.as_reader()).unwrap_or_default();
        let url = request.url().to_owned();
        let (whole_path, query) = url.split_once('?').unwrap_or((&url, ""));
        let path = whole_path.splitn(7, '/').last().unwrap();
        if self.limited > 0 {
            self.limited -= 1;
            return reply(403, &json!({"message": "API rate limit exceeded for user ID 1."}));
        }
        match (request.method(), &path.split('/').collect::<Vec<_>>()[..]) {
            (Method::Post, ["graphql"]) => {
                assert_eq!(body["variables"]["number"], 1);
                let at = body["variables"]["endCursor"].as_str().map_or(0, |cursor| cursor.parse().unwrap());
                let page = json!({"hasNextPage": at + 1 < self.threads.len(), "endCursor": (at + 1).to_string()});
                let threads = json!({"nodes": Vec::from_iter(self.threads.get(at)), "pageInfo": page});
                reply(200, &json!({"data": {"repository": {"pullRequest": {"reviewThreads": threads}}}}))
            }
            (Method::Post, parts) => {
                let text = body["body"].as_str().unwrap();
                self.posted.push((path.to_owned(), text.to_owned()));
                let id = 1000 + self.posted.len() as u64;
                match parts {
                    ["pulls", "1", "comments", first, "replies"] => {
                        self.add(
                            "pulls/1/comments",
                            id,
                            "owner",
                            text,
                            json!({"in_reply_to_id": first.parse::<u64>().unwrap()}),
                        );
                    }
                    _ => self.add(path, id, "owner", text, json!({})),
                }
                reply(201, &json!({}))
            }
            (Method::Patch, ["pulls", "1"]) => reply(200, &json!({})),
            (_, ["collaborators", "owner", "permission"]) => reply(200, &json!({"permission": "admin"})),
            (_, ["collaborators", "maintainer", "permission"]) => reply(200, &json!({"permission": "write"})),
            (_, ["collaborators", "visitor", "permission"]) => reply(200, &json!({"permission": "read"})),
            (_, ["actions", "jobs", "7", "logs"]) => Response::from_string(self.log.clone()),
            (_, ["pulls" | "issues" | "commits", _, list]) => self.page(whole_path, path, list, query),
            _ => reply(404, &json!({"message": "Not Found"})),
        }
    }

    fn page(&self, whole_path: &str, path: &str, list: &str, query: &str) -> Reply {
        let page: usize =
            query.split('&').find_map(|pair| pair.strip_prefix("page=")).map_or(0, |page| page.parse().unwrap());
        let all = self.lists.get(path).map_or(&[][..], Vec::as_slice);
        let items = all.chunks(PAGE_SIZE).nth(page).unwrap_or_default();
        let response = reply(
            200,
            &match list {
                "check-runs" => json!({"total_count": all.len(), "check_runs": items}),
                "status" => json!({"state": "pending", "statuses": items}),
                _ => json!(items),
            },
        );
        if (page + 1) * PAGE_SIZE >= all.len() {
            return response;
        }
        let link = format!("<https://github.example{whole_path}?page={}>; rel=\"next\"", page + 1);
        response.with_header(Header::from_bytes("link", link).unwrap())
    }
}
