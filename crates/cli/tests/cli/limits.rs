//! Usage limits, fallbacks and budgets.

use serde_json::json;

use crate::support::{SUB, WRONG_SUB, World, one_slice, say, two_slices};

/// Adds the agent "priced", which runs `script` and then reports success in Claude Code's output format.
/// Each call costs $1 and 110 tokens.
pub fn with_priced(world: &World, script: &str, config: &str) {
    let usage = json!({"input_tokens": 100, "output_tokens": 10});
    let result = json!({"type": "result", "is_error": false, "result": "Done.", "total_cost_usd": 1, "usage": usage});
    let calls = world.path("agent/order");
    let start =
        format!("case $1 in auth) exit;; --version) echo 9.9.9; exit;; esac\necho priced >>{}", calls.display());
    world.write_program("../bin/priced", &format!("{start}\n{script}\n{}", say(&result)));
    world.configure(&format!(
        "agents.scripted.price.call = 0\nagents.priced.kind = 'claude'\nagents.priced.command = ['priced']\n{config}"
    ));
}

/// Returns a script whose first call hits a rate limit that resets in `seconds`.
pub fn limited_once(world: &World, seconds: i64) -> String {
    let limit = json!({"status": "rejected", "resetsAt": jiff::Timestamp::now().as_second() + seconds});
    let events = [
        json!({"type": "rate_limit_event", "rate_limit_info": limit}),
        json!({"type": "result", "is_error": true, "result": "Limit", "api_error_status": 429, "total_cost_usd": 4}),
    ];
    format!(
        "if mkdir {}; then\n{}exit 1\nfi\n{SUB}",
        world.path("agent/met").display(),
        events.map(|event| say(&event)).concat()
    )
}

#[test]
fn a_short_rate_limit_is_waited_out_and_a_long_one_exits_with_its_reset_time() {
    let world = World::new(&one_slice());
    with_priced(&world, &limited_once(&world, 2), "roles.builder = 'priced'");
    assert_eq!(world.run().exits(0).says("usage limit that ends at").reasons(0), "");

    let world = World::new(&one_slice());
    with_priced(&world, &limited_once(&world, 7200), "roles.builder = 'priced'");
    let waiting = world.run().exits(3).json()["waiting"].take();
    assert!(waiting["for"] == "rate-limit" && waiting["until"].is_string(), "{waiting}");
    assert_eq!(world.run().exits(0).reasons(0), "");
}

#[test]
fn a_fallback_takes_over_at_once() {
    let world = World::new(&one_slice());
    with_priced(&world, &limited_once(&world, 600), "roles.builder = 'priced'\nagents.priced.fallback = 'scripted'");
    assert_eq!(world.run().exits(0).says("scripted takes over").reasons(0), "");
    assert_eq!(world.calls(), "priced builder.1 auditor.1");
}

#[test]
fn the_cost_of_a_rate_limited_call_counts_against_the_budget() {
    for budget in ["run", "day"] {
        let world = World::new(&one_slice());
        let config = "roles.builder = 'priced'\nagents.priced.fallback = 'scripted'";
        with_priced(&world, &limited_once(&world, 600), &format!("{config}\nbudget.{budget}.usd = 3"));
        world.run().exits(3).says("$4.00 of $3.00");
        with_priced(&world, SUB, config);
        assert_eq!(world.run().exits(0).json()["cost"]["usd"], 5.0);
    }
}

#[test]
fn an_exhausted_quota_is_not_a_rate_limit_and_a_silent_acp_agent_uses_no_fix_round() {
    let world = World::new(&one_slice());
    let spent =
        json!({"type": "result", "is_error": true, "result": "Credit balance is too low", "api_error_status": 400});
    with_priced(&world, &format!("{}exit 1", say(&spent)), "roles.builder = 'priced'");
    assert_eq!(world.run().exits(3).json()["error"]["code"], "quota");
    for script in ["exit", "sleep 60"] {
        world.configure(&format!(
            "roles.builder = 'mute'\nagents.mute = {{acp = ['sh', '-c', '{script}'], timeout = '1s'}}"
        ));
        assert_eq!(world.run().exits(4).says("opened no ACP session").reasons(0), "");
    }
    world.configure("budget.day.usd = nan");
    world.run().exits(2).says("amount of dollars");
}

#[test]
fn the_last_fix_round_goes_to_the_stronger_agent() {
    let world = World::new(&one_slice());
    world.agent("builder.1", &[WRONG_SUB]).agent("fixer.1", &[WRONG_SUB]);
    with_priced(&world, SUB, "roles.last_fixer = 'priced'");
    world.run().exits(0);
    assert_eq!(world.calls(), "builder.1 fixer.1 fixer.1 priced auditor.1");
}

#[test]
fn a_budget_leaves_the_run_waiting_until_it_is_raised() {
    let build = format!("{SUB}; {}", crate::support::MUL);
    for (budget, statuses) in [
        ("slice.usd = 1", "waiting pending"),
        ("run.tokens = 200", "passed waiting"),
        ("day.usd = 1.5", "passed waiting"),
    ] {
        let world = World::new(&two_slices());
        let script = format!("if [ $PLANPROOF_SLICE = 1 ]; then {SUB}; else {build}; fi");
        with_priced(&world, &script, &format!("roles.builder = 'priced'\nbudget.{budget}"));
        let stopped = world.run().exits(3).says("has used its budget");
        assert_eq!(stopped.statuses(), statuses, "{budget}");
        let (waiting, calls) = (stopped.json()["waiting"].take(), world.calls());
        assert!(waiting["for"] == "budget" && waiting["until"].is_string() == budget.starts_with("day"));
        world.run().exits(3);
        assert_eq!(world.calls(), calls);
        with_priced(&world, &script, "roles.builder = 'priced'");
        world.run().exits(0);
        assert_eq!(world.calls(), "priced auditor.1 priced auditor.2");
    }
}

#[test]
fn a_time_budget_applies_to_any_agent_and_other_budgets_need_a_way_to_count() {
    let world = World::new(&one_slice());
    world.agent("builder.1", &[&format!("sleep 1; {SUB}")]);
    for (budget, unit) in [("run.usd = 1", "cost"), ("day.tokens = 9", "tokens")] {
        world.configure(&format!("budget.{budget}"));
        world.run().exits(2).says(&format!("scripted does not report its {unit}"));
    }
    assert_eq!(world.calls(), "");
    world.configure("budget.run.time = '1s'");
    assert!(world.run().exits(3).says("of 1s").json()["cost"]["usd"].is_null());
    world.configure("budget.run.usd = 1\nagents.scripted.price.call = 0.25");
    assert_eq!(world.run().exits(0).json()["cost"]["usd"], 0.25);
}

#[test]
fn an_agent_that_turns_out_to_report_no_cost_is_not_called_again_under_a_dollar_budget() {
    let world = World::new(&one_slice());
    let step = json!({"type": "step_finish", "part": {"reason": "stop", "cost": 0, "tokens": {"input": 5}}});
    world.write_program(
        "../bin/opencode",
        &format!("echo call >>{}\n{}", world.path("agent/order").display(), say(&step)),
    );
    world.configure("roles.builder = 'opencode'\nbudget.day.usd = 1\nagents.scripted.price.call = 0");
    world.run().exits(2).says("opencode does not report its cost");
    assert_eq!(world.calls(), "call");
}

#[test]
fn the_proposal_estimates_from_earlier_slices_and_doctor_flags_an_untested_version() {
    let world = World::new(&two_slices().replace("- sub takes two numbers\n", ""));
    with_priced(&world, SUB, "roles.builder = 'priced'\nroles.auditor = 'none'");
    assert!(world.cli("run PLAN --dry-run --json").exits(0).json()["estimate"].is_null());
    world.cli("run PLAN --slice 1").exits(0);
    world.cli("run PLAN --dry-run").exits(0).says("$1.00, based on 1 earlier slice");
    world.cli("doctor").says("version 9.9.9 has not been tried");
}
