//! The request and response bodies of the ticket routes.

use axum::http::StatusCode;
use jiff::Timestamp;
use planproof_backlog::backlog::{Changes, Move, TITLE_LIMIT};
use planproof_model::backlog::{Item, Ratings, State, Status, field};
use serde::{Deserialize, Deserializer, Serialize};
use utoipa::openapi::schema::{ObjectBuilder, Type};
use utoipa::openapi::{RefOr, Schema};
use utoipa::{PartialSchema, ToSchema};

use super::metadata::{self, Metadata};
use crate::error::{ApiError, ApiResult};

/// A state, in either letter case.
#[derive(Clone, Copy, Serialize)]
pub struct StateName(pub State);

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct StatusName(Status);

impl<'de> Deserialize<'de> for StateName {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let name = String::deserialize(input)?;
        let known = State::ALL.into_iter().find(|state| state.to_string().eq_ignore_ascii_case(&name));
        let names = || State::ALL.map(|state| state.to_string()).join(", ");
        known.map(Self).ok_or_else(|| serde::de::Error::custom(format!("the states are {}", names())))
    }
}

impl ToSchema for StateName {}
impl PartialSchema for StateName {
    fn schema() -> RefOr<Schema> {
        let names = State::ALL.map(|state| state.to_string());
        string_enum_schema(names.clone().into_iter().chain(names.map(|name| name.to_lowercase())))
    }
}

impl ToSchema for StatusName {}
impl PartialSchema for StatusName {
    fn schema() -> RefOr<Schema> {
        string_enum_schema(Status::ALL.map(|status| status.to_string()))
    }
}

fn string_enum_schema(names: impl IntoIterator<Item = String>) -> RefOr<Schema> {
    ObjectBuilder::new().schema_type(Type::String).enum_values(Some(names)).into()
}

/// The part of a ticket that can be read without the key.
#[derive(Serialize, ToSchema)]
pub struct Summary {
    id: String,
    title: String,
    state: StateName,
    status: StatusName,
    score: i32,
    notion_page_id: Option<String>,
    /// The caller that moved it last, or else the one that added it.
    agent_id: Option<String>,
    /// Present only with the key or a session.
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<String>,
    /// Present only with the key or a session.
    #[serde(skip_serializing_if = "Option::is_none")]
    metadata: Option<Metadata>,
}

#[derive(Serialize, ToSchema)]
pub struct Ticket {
    #[serde(flatten)]
    summary: Summary,
    /// The states that the ticket can move to now.
    allowed: Vec<StateName>,
    /// `unblock`, `value`, `scope` and `risk`, each with its `rating` and `reason`.
    #[schema(value_type = Option<Object>)]
    ratings: Option<Ratings>,
    pinned: bool,
    findings: Vec<String>,
    /// The name and value of each field in the backlog.
    #[schema(value_type = Vec<Vec<String>>)]
    fields: Vec<(String, String)>,
    line: usize,
    /// A reason why this ticket may not be intended for building.
    #[serde(skip_serializing_if = "Option::is_none")]
    warning: Option<String>,
    /// Present only when a single ticket is read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub history: Option<Vec<Step>>,
}

#[derive(Serialize, ToSchema)]
pub struct Step {
    from: Option<StateName>,
    to: StateName,
    by: String,
    why: String,
    #[schema(value_type = String, format = DateTime)]
    at: Timestamp,
}

impl Summary {
    /// Summarizes an item. `in_full` adds `source` and `metadata`, which require the key or a session.
    pub fn of(item: &Item, in_full: bool) -> Self {
        Self {
            id: item.id.clone(),
            title: item.title.clone(),
            state: StateName(item.state()),
            status: StatusName(item.status),
            score: item.score(),
            notion_page_id: item.get(field::NOTION_PAGE).map(metadata::decode_text),
            agent_id: item.get(field::MOVED_BY).or(item.get(field::ADDED_BY)).map(str::to_owned),
            source: if in_full { item.get(field::SOURCE).map(metadata::decode_text) } else { None },
            metadata: if in_full { Some(Metadata::of(item)) } else { None },
        }
    }
}

impl Ticket {
    pub fn of(item: &Item) -> Self {
        Self {
            summary: Summary::of(item, true),
            allowed: item.allowed().into_iter().map(StateName).collect(),
            ratings: item.ratings.clone(),
            pinned: item.is_pinned(),
            findings: item.findings().into_iter().map(str::to_owned).collect(),
            fields: item.fields.clone(),
            line: item.line,
            warning: item.warning.clone(),
            history: None,
        }
    }
}

impl From<Move> for Step {
    fn from(Move { from, to, by, why, at }: Move) -> Self {
        Self { from: from.map(StateName), to: StateName(to), by, why, at }
    }
}

/// Declares the request body that adds or changes a ticket. This is a macro because serde's `deny_unknown_fields` does
/// not work with `flatten`.
macro_rules! ticket_body {
    ($name:ident, $($title:tt)+) => {
        #[derive(Deserialize, ToSchema)]
        #[serde(deny_unknown_fields)]
        pub struct $name {
            #[schema(max_length = 500, pattern = r"[^\s\x00-\x1f\x7f-\x9f]")]
            title: $($title)+,
            /// Unlike `status`, this must be an allowed transition from the ticket's current state.
            #[serde(alias = "to_state")]
            state: Option<StateName>,
            /// Recorded in the history of a new ticket, or of a change of state or status.
            reason: Option<String>,
            source: Option<String>,
            notion_page_id: Option<String>,
            metadata: Option<Metadata>,
            /// A new ticket is ready to plan if it has acceptance criteria, and otherwise needs scoping.
            status: Option<StatusName>,
            /// The ticket's position among tickets with the same status.
            // A float, because JSON Schema also counts 2.0 as an integer.
            #[schema(value_type = Option<u32>, format = Int64, minimum = 1, maximum = 4_294_967_295_u32)]
            rank: Option<f64>,
            pinned: Option<bool>,
            scope: Option<String>,
            acceptance: Option<String>,
            /// Appended to the existing notes.
            note: Option<String>,
        }

        impl $name {
            fn into_changes(self) -> ApiResult<Changes> {
                let origin = [(field::SOURCE, self.source), (field::NOTION_PAGE, self.notion_page_id)];
                let origin = origin.map(|(name, value)| (name, value.as_ref().map(metadata::encode_text)));
                let own = [(field::SCOPE, self.scope), (field::ACCEPTANCE, self.acceptance), (field::NOTE, self.note)];
                let all = origin.into_iter().chain(self.metadata.unwrap_or_default().fields()).chain(own);
                validate(Changes {
                    title: self.title.into(),
                    status: self.status.map(|status| status.0),
                    state: self.state.map(|state| state.0),
                    reason: self.reason.unwrap_or_default(),
                    rank: self.rank.map(parse_rank).transpose()?,
                    pinned: self.pinned,
                    fields: all.filter_map(|(name, value)| Some((name.to_owned(), value?))).collect(),
                })
            }
        }
    };
}

ticket_body!(NewTicket, String);
ticket_body!(Edit, Option<String>);

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Transition {
    to_state: StateName,
    reason: Option<String>,
}

fn validate(changes: Changes) -> ApiResult<Changes> {
    if changes.title.as_ref().is_some_and(|title| title.chars().count() > TITLE_LIMIT) {
        return Err(ApiError::invalid(format!("a title has at most {TITLE_LIMIT} characters")));
    }
    if changes.fields.iter().filter(|(name, _)| name == field::ACCEPTANCE).count() > 1 {
        return Err(ApiError::new(
            StatusCode::CONFLICT,
            "`acceptance` and `metadata.acceptanceCriteria` are one field",
            "give one of the two",
        ));
    }
    Ok(changes)
}

fn parse_rank(rank: f64) -> ApiResult<usize> {
    let whole = rank.to_string().parse::<std::num::NonZeroU32>();
    whole.map(|rank| rank.get() as usize).map_err(|_| ApiError::invalid("a rank is a whole number from 1"))
}

impl NewTicket {
    pub fn changes(self) -> ApiResult<Changes> {
        let is_ready = self.metadata.as_ref().is_some_and(Metadata::has_criteria);
        let mut changes = self.into_changes()?;
        if is_ready && changes.status.is_none() {
            changes.status = Some(Status::ReadyToPlan);
        }
        Ok(changes)
    }
}

impl Edit {
    pub fn changes(self) -> ApiResult<Changes> {
        let changes = self.into_changes()?;
        if !changes.reason.is_empty() && changes.state.is_none() && changes.status.is_none() {
            return Err(ApiError::new(
                StatusCode::CONFLICT,
                "a `reason` is kept only with a `state` or a `status`",
                "send it as a `note`",
            ));
        }
        Ok(changes)
    }
}

impl Transition {
    pub fn changes(self) -> Changes {
        Changes { state: Some(self.to_state.0), reason: self.reason.unwrap_or_default(), ..Changes::default() }
    }
}
