//! Encodes a turn as the events of each vendor's API. Each reports 100 input tokens (40 cached) and 20 output tokens.

use serde_json::{Value, json};

use super::Turn;

pub fn message(turn: Turn, id: &str) -> Vec<Value> {
    let tool = |name: &str, input: Value| {
        let block = json!({"type": "tool_use", "id": id, "name": name, "input": {}});
        (block, json!({"type": "input_json_delta", "partial_json": input.to_string()}), "tool_use")
    };
    let (block, delta, stop) = match turn {
        Turn::Shell(command) => tool("Bash", json!({"command": command})),
        Turn::Create(path, line) => tool("Write", json!({"file_path": path, "content": format!("{line}\n")})),
        Turn::Tool(name, input) => tool(name, input),
        Turn::Report(report) => tool("StructuredOutput", report),
        Turn::Say(text) => {
            (json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": text}), "end_turn")
        }
        Turn::Fail(_) | Turn::Refuse(..) | Turn::By(_) => unreachable!(),
    };
    let usage = json!({"input_tokens": 60, "cache_read_input_tokens": 40, "output_tokens": 20});
    let start = json!({"id": id, "type": "message", "role": "assistant", "model": "claude-opus-5-6", "content": [], "usage": usage});
    vec![
        json!({"type": "message_start", "message": start}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}),
        json!({"type": "message_stop"}),
    ]
}

pub fn response(turn: Turn, id: &str) -> Vec<Value> {
    let said = |text: &str| json!({"type": "message", "id": id, "role": "assistant", "content": [{"type": "output_text", "text": text}]});
    let item = match turn {
        Turn::Shell(command) => {
            json!({"type": "function_call", "call_id": id, "name": "exec_command", "arguments": json!({"cmd": command}).to_string()})
        }
        Turn::Create(path, line) => {
            let edit = json!(format!("*** Begin Patch\n*** Add File: {path}\n+{line}\n*** End Patch\n"));
            json!({"type": "custom_tool_call", "call_id": id, "name": "exec", "input": format!("text(await tools.apply_patch({edit}))")})
        }
        Turn::Say(text) => said(text),
        Turn::Report(report) => said(&report.to_string()),
        Turn::Tool(..) | Turn::Fail(_) | Turn::Refuse(..) | Turn::By(_) => unreachable!(),
    };
    let usage = json!({"input_tokens": 100, "input_tokens_details": {"cached_tokens": 40}, "output_tokens": 20, "total_tokens": 120});
    vec![
        json!({"type": "response.created", "response": {"id": id}}),
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": {"id": id, "usage": usage}}),
    ]
}

pub fn content(turn: Turn, _: &str) -> Vec<Value> {
    let tool = |name: &str, args: Value| json!({"functionCall": {"name": name, "args": args}});
    let part = match turn {
        Turn::Shell(command) => tool("run_shell_command", json!({"command": command})),
        Turn::Create(path, line) => tool("write_file", json!({"file_path": path, "content": format!("{line}\n")})),
        Turn::Tool(name, input) => tool(name, input),
        Turn::Say(text) => json!({"text": text}),
        Turn::Report(report) => json!({"text": report.to_string()}),
        Turn::Fail(_) | Turn::Refuse(..) | Turn::By(_) => unreachable!(),
    };
    let usage = json!({"promptTokenCount": 100, "cachedContentTokenCount": 40, "candidatesTokenCount": 20, "totalTokenCount": 120});
    vec![
        json!({"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}], "usageMetadata": usage}),
    ]
}

pub fn completion(turn: Turn, id: &str) -> Vec<Value> {
    let tool = |name: &str, input: Value| {
        let call = json!({"index": 0, "id": id, "type": "function", "function": {"name": name, "arguments": input.to_string()}});
        (json!({"tool_calls": [call]}), "tool_calls")
    };
    let (delta, stop) = match turn {
        Turn::Shell(command) => tool("bash", json!({"command": command, "description": "A step"})),
        Turn::Create(path, line) => tool("write", json!({"filePath": path, "content": format!("{line}\n")})),
        Turn::Tool(name, input) => tool(name, input),
        Turn::Say(text) => (json!({"content": text}), "stop"),
        Turn::Report(report) => (json!({"content": report.to_string()}), "stop"),
        Turn::Fail(_) | Turn::Refuse(..) | Turn::By(_) => unreachable!(),
    };
    let usage = json!({"prompt_tokens": 100, "prompt_tokens_details": {"cached_tokens": 40}, "completion_tokens": 20, "total_tokens": 120});
    vec![
        json!({"id": id, "choices": [{"index": 0, "delta": delta}]}),
        json!({"id": id, "choices": [{"index": 0, "delta": {}, "finish_reason": stop}], "usage": usage}),
        "[DONE]".into(),
    ]
}
