use std::sync::Mutex;

use futures_util::FutureExt;
use tokio::join;

use super::*;

const STAGES: [Stage; 5] = [Stage::Check, Stage::Record, Stage::Send, Stage::Inspect, Stage::Reply];

/// At how many of its stages a call gives way.
fn lone_call() -> usize {
    STAGES.into_iter().filter(|&stage| gather(stage).now_or_never().is_none()).count()
}

/// Whose turn it was at each stage.
async fn two_calls() -> String {
    let turns = Mutex::new(String::new());
    let call = async |name| {
        for stage in STAGES {
            gather(stage).await;
            turns.lock().unwrap().push(name);
        }
    };
    join!(biased; call('a'), call('b'));
    turns.into_inner().unwrap()
}

#[test]
fn calls_that_come_alone_seldom_give_way() {
    assert!((1..200).contains(&(0..1000).map(|_| lone_call()).sum::<usize>()));
}

#[tokio::test]
async fn calls_that_come_together_take_turns_even_after_a_quiet_time() {
    for _ in 0..10 {
        lone_call();
    }
    assert_eq!(two_calls().await, "aaaaabbbbb");
    for _ in 0..PERIOD {
        two_calls().await;
    }
    assert_eq!(two_calls().await, "ababababab");
}
