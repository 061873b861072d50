mod samples;
mod selecting;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::json::tests::{doc, seeded};
use samples::{CLEAN, Sample, credentials, github_token, random};

fn clean(message: &Value) -> Sanitized {
    Sanitizer::new(&[]).clean(doc(message.to_string())).unwrap()
}

/// As Python writes JSON, but for every character.
fn all_escaped(text: &str) -> String {
    format!("\"{}\"", text.encode_utf16().map(|unit| format!("\\u{unit:04x}")).collect::<String>())
}

#[test]
fn each_format_is_masked_however_it_is_written() {
    let sanitizer = Sanitizer::new(&[]);
    let cleaned = |json: String| sanitizer.clean(doc(json)).unwrap().root().as_str().unwrap().into_owned();
    for Sample { detector, before, secret, after } in credentials() {
        let around = |middle: &str| format!("see\n{before}{middle}{after}\n(end)");
        let (text, masked) = (around(&secret), around(&mask(detector)));
        let (head, tail) = secret.split_at(2);
        assert_eq!(sanitizer.text(&text), masked);
        assert_eq!(cleaned(json::quote(&text)), masked);
        assert_eq!(cleaned(all_escaped(&text)), masked);
        assert_eq!(cleaned(json::quote(&json::quote(&text))), json::quote(&masked));
        assert_eq!(cleaned(json::quote(&around(&format!("{head}\u{200b}\u{1b}[0m{tail}")))), masked);
        assert_eq!(
            sanitizer.text(&format!("שלום {}", around(&format!("{head}\u{200e}{tail}")))),
            format!("שלום {masked}")
        );
    }
}

#[test]
fn each_detector_has_a_sample_and_a_line_in_the_manual() {
    for detector in detectors::DETECTORS {
        assert!(credentials().iter().any(|sample| sample.detector == detector.name), "{}", detector.name);
        assert!(include_str!("../../docs/sanitizing.md").contains(&format!("`{}`", detector.name)));
    }
}

#[test]
fn the_manuals_example_holds() {
    let mut blocks = include_str!("../../docs/sanitizing.md").split("```json\n").skip(1);
    let mut next = || doc(blocks.next().unwrap().split_once("```").unwrap().0);
    let sanitized = Sanitizer::new(&[]).clean(next()).unwrap();
    let mut value = sanitized.root().to_value();
    value["_meta"]["toolgate/sanitized"] = serde_json::from_str(&sanitized.findings().to_json()).unwrap();
    assert_eq!(value, next().root().to_value());
}

#[test]
fn clean_text_is_neither_changed_nor_copied() {
    let sanitizer = Sanitizer::new(&[]);
    for text in CLEAN {
        assert!(matches!(sanitizer.text(text), Cow::Borrowed(_)), "{text:?}: {:?}", sanitizer.text(text));
        for spelling in [json::quote(text), all_escaped(text)] {
            let message = doc(format!("[ {spelling}, 1.50, 12345678901234567890123 ]"));
            let sanitized = sanitizer.clean(message.clone()).unwrap();
            assert_eq!(sanitized.bytes().as_ptr(), message.bytes().as_ptr(), "{text:?}");
            assert!(sanitized.findings().is_empty());
        }
    }
}

#[test]
fn carriers_are_removed() {
    let cases = [
        ("\u{1b}[1;31mred\u{1b}[0m\u{9b}2J\u{1b}(B", "red"),
        ("\u{1b}]8;;http://localhost\u{1b}\\link\u{1b}]8;;\u{7}", "link"),
        ("\u{1b}]never closed\nnext", "]never closed\nnext"),
        ("a\0\u{8}\u{7f}\u{85}b", "ab"),
        ("hi\u{e0001}\u{e0072}\u{e006d}\u{e007f}", "hi"),
        ("🏴\u{e0072}\u{e006d}\u{e007f}", "🏴"),
        ("a\u{200b}\u{200c}\u{200d}\u{2060}\u{feff}\u{ad}\u{3164}b", "ab"),
        ("x\u{202e}gpj.exe\u{202c} \u{2066}y\u{2069}", "xgpj.exe y"),
        ("ש\u{200e}\u{200f}\u{200e}\u{200f}\u{200e}a", "ש\u{200e}\u{200f}\u{200e}a"),
        ("ש\u{200c}\u{200f}\u{200c}\u{200f}\u{200c}\u{200f}a", "ש\u{200c}\u{200f}\u{200f}\u{200f}a"),
        ("ᠬ\u{180b}\u{180c}\u{180e}\u{180b}a", "ᠬ\u{180b}a"),
        ("ല്\u{200d}\u{200c}\u{200d}\u{200c}റ", "ല്\u{200d}\u{200c}റ"),
        ("שלום\u{202e}abc", "שלוםabc"),
        ("😀\u{fe0f}\u{fe01}\u{e0100}\u{fe0f} a\u{fe0f} 1\u{fe0f}", "😀\u{fe0f} a 1"),
        ("می\u{200c}\u{200d}\u{200c}\u{200c}خواهم", "می\u{200c}خواهم"),
    ];
    for (text, expected) in cases {
        let sanitized = clean(&json!({ text: [text] }));
        assert_eq!(sanitized.root().to_value(), json!({ expected: [expected] }));
        assert_eq!(sanitized.findings().iter().map(|(name, _)| name).collect::<Vec<_>>(), ["invisible"]);
    }
}

#[test]
fn a_needed_mark_stays_beside_a_credential_and_hides_no_part_of_one() {
    let (sanitizer, token) = (Sanitizer::new(&[]), github_token());
    assert_eq!(sanitizer.text(&format!("❤\u{fe0f} {token}")), "❤\u{fe0f} [REDACTED:github_token]");
    assert_eq!(sanitizer.text(&format!("ש {token}\u{200e}tail")), "ש [REDACTED:github_token]");
}

#[test]
fn a_private_key_that_breaks_off_is_masked_as_far_as_it_goes() {
    let text = format!("{}\n{}\n{}\n... and more", samples::armour("BEGIN"), random(64), random(9));
    assert_eq!(Sanitizer::new(&[]).text(&text), "[REDACTED:private_key]\n... and more");
}

#[test]
fn a_key_can_say_that_its_value_is_a_credential() {
    let basic = format!("Basic {}", STANDARD.encode(format!("ann:{}", random(9))));
    let message = json!({ "SecretAccessKey": random(40), "Authorization": basic, "other": random(40) });
    let sanitized = Sanitizer::new(&[]).clean(doc(format!("{message:#}"))).unwrap();
    let expected = json!({
        "SecretAccessKey": "[REDACTED:aws_secret_key]",
        "Authorization": "Basic [REDACTED:authorization]",
        "other": random(40),
    });
    assert_eq!(sanitized.root().to_value(), expected);
}

#[test]
fn a_quoted_value_ends_at_its_own_closing_quote() {
    let text = Sanitizer::new(&[]).text(r#"DB_PASSWORD="swordfish\\" NAME="shop""#);
    assert_eq!(text, r#"DB_PASSWORD="[REDACTED:env_secret]\\" NAME="shop""#);
    for value in [format!("a\"{}", random(12)), format!("{}\"tail", random(12))] {
        let cleaned = clean(&json!({ "DB_PASSWORD": value, "name": "shop" })).root().to_value();
        assert_eq!(cleaned, json!({ "DB_PASSWORD": mask("env_secret"), "name": "shop" }));
    }
}

#[test]
fn held_secrets_are_masked_in_every_spelling() {
    let (token, odd) = (random(12), format!("{}\"\\é", random(8)));
    let sanitizer = Sanitizer::new(&[&format!("Bearer {token}"), &odd, "short", "", "REDACTED"]);
    let message = json!([format!("x{token}x short"), odd, json::quote(&odd)]);
    let expected =
        json!(["x[REDACTED:held_secret]x short", "[REDACTED:held_secret]", "\"[REDACTED:held_secret]\""]);
    for (item, expected) in message.as_array().unwrap().iter().zip(expected.as_array().unwrap()) {
        assert_eq!(&sanitizer.clean(doc(item.to_string())).unwrap().root().to_value(), expected);
    }
}

#[test]
fn half_a_surrogate_pair_is_replaced() {
    let sanitized = Sanitizer::new(&[]).clean(doc(r#"["a\ud83d", "\ufffd"]"#)).unwrap();
    assert_eq!(sanitized.root().raw(), "[\"a\u{fffd}\", \"\\ufffd\"]");
    assert_eq!(sanitized.findings().to_json(), r#"{"half_surrogate":1}"#);
}

#[test]
fn keys_that_become_equal_block_the_message() {
    let token = github_token();
    for message in [json!({ &token: 1, format!("{token}2"): 2 }), json!({ "a": 1, "a\u{200b}": 2 })] {
        assert_eq!(Sanitizer::new(&[]).clean(doc(message.to_string())).unwrap_err(), Blocked::EqualKeys);
    }
    assert_eq!(
        clean(&json!({ token: 1, "b": 2 })).root().to_value(),
        json!({ mask("github_token"): 1, "b": 2 })
    );
}

#[test]
fn media_is_left_alone_and_a_blob_of_text_is_not() {
    let (token, masked) = (github_token(), mask("github_token"));
    let lookalike = format!("++++AKIA{}", random(16).to_uppercase());
    let binary = STANDARD.encode([b"\xff ", token.as_bytes()].concat());
    let result = |secret: &str, data: &str| {
        json!({ "content": [
            { "type": "image", "data": lookalike },
            { "type": "audio", "data": format!("not base64: {secret}") },
            { "type": "resource", "resource": { "blob": binary } },
            { "type": "resource", "resource": { "blob": STANDARD.encode(format!("key={secret}")) } },
        ], "structuredContent": { "type": "image", "data": data } })
    };
    let expected = result(&masked, "++++[REDACTED:aws_access_key]");
    assert_eq!(clean(&result(&token, &lookalike)).root().to_value(), expected);
    let alone = clean(&json!({ "blob": STANDARD.encode(&token) }));
    assert_eq!(alone.root().to_value(), json!({ "blob": STANDARD.encode(masked) }));
}

#[test]
fn a_server_cannot_speak_for_the_gateway() {
    let data = json!({ "_meta": { "toolgate/x": 1 } });
    let message = json!({ "_meta": { "a": 1, "toolgate/refusal": {} }, "structuredContent": data });
    assert_eq!(clean(&message).root().to_value(), json!({ "_meta": { "a": 1 }, "structuredContent": data }));
    let hidden = json!([{ "_me\u{200b}ta": { "tool\u{200b}gate/a": 1, "toolgate/b": 2 } }]);
    assert_eq!(clean(&hidden).root().to_value(), json!([{ "_meta": {} }]));
}

#[test]
fn text_over_the_cap_is_cut_with_a_notice() {
    let block = |text: &str| json!({ "type": "text", "text": text });
    let image = json!({ "type": "image", "data": "AAAA" });
    let content = [block("abc"), block(&format!("éé {}", github_token())), image.clone(), block("z")];
    let sanitized = clean(&json!({ "result": { "content": content } }));
    assert_eq!(sanitized.clone().cap(&[], 32).unwrap().0.bytes(), sanitized.bytes());
    for (max_size, kept) in [(6, "é"), (20, "éé ")] {
        let capped = sanitized.clone().cap(&[], max_size).unwrap().0;
        let notice = format!(
            "[Output truncated: the text was 32 bytes and the limit is {max_size}. Ask for a smaller part.]"
        );
        let expected = json!([block("abc"), block(kept), image, block(&notice)]);
        assert_eq!(capped.root().to_value()["result"]["content"], expected);
        assert_eq!(capped.findings().to_json(), r#"{"github_token":1,"truncated":1}"#);
    }
    let error =
        clean(&json!({ "error": { "message": "too much" } })).cap(&[], 3).unwrap().0.root().to_value();
    assert!(error["error"]["message"].as_str().unwrap().starts_with("too [Output truncated"));
}

#[test]
fn structured_content_over_the_cap_is_blocked() {
    let sanitized = clean(&json!({ "result": { "structuredContent": { "a": 1234 } } }));
    assert!(sanitized.clone().cap(&[], 10).is_ok());
    assert_eq!(sanitized.cap(&[], 9).unwrap_err(), Blocked::TooLarge { size: 10, limit: 9 });
}

#[test]
fn masks_are_recognised() {
    assert!(holds_mask(doc(r#"{"a":["x [REDACTED:jwt]"]}"#).root()));
    assert!(holds_mask(doc(r#"{"\u005bREDACTED:jwt]":1}"#).root()));
    assert!(!holds_mask(doc(r#"["[REDACTED]", "[REDACTED: by legal]"]"#).root()));
}

#[test]
fn printable_text_shows_what_is_hidden() {
    assert_eq!(printable("é\n\u{1b}[0m\u{202e}\u{2028}"), "é\\n\\u{1b}[0m\\u{202e}\\u{2028}");
}

proptest! {
    #![proptest_config(seeded(8))]

    /// Also shows that the search over the received bytes misses nothing that decoding would find.
    #[test]
    fn any_mixture_is_cleaned_once_and_for_all(texts in prop::collection::vec(samples::mixture(), 200)) {
        let sanitizer = Sanitizer::new(&[&random(10)]);
        for text in texts {
            let expected = sanitizer.text(&text);
            let once = sanitizer.clean(doc(json::quote(&text))).unwrap();
            prop_assert_eq!(&serde_json::from_slice::<String>(once.bytes()).unwrap(), &expected, "{:?}", text);
            prop_assert_eq!(once.findings().is_empty(), expected == text);
            let twice = sanitizer.clean(once.root().to_doc()).unwrap();
            prop_assert_eq!(twice.bytes(), once.bytes());
        }
    }
}

#[test]
fn an_invisible_character_is_seen_at_any_offset() {
    for (character, is_seen) in [('\u{7f}', true), ('\u{200b}', true), ('\u{e0041}', true), ('—', false)] {
        for offset in 0..200 {
            let text = format!("{}{character}{}", "a".repeat(offset), "b".repeat(200 - offset));
            assert_eq!(invisible::any_in(text.as_bytes()), is_seen, "{character:?} at {offset}");
        }
    }
}

#[test]
fn no_literal_is_ruled_out_of_a_short_text() {
    let literals = detector_literals();
    let openings = openings::Openings::of(literals.iter().map(|literal| literal.as_bytes()));
    for literal in literals {
        assert!(openings.any_in(literal.as_bytes()) && openings.any_in(format!("a {literal}").as_bytes()));
    }
    assert!(!openings.any_in(b"T-1042") && !openings.any_in(b""));
}
