use super::*;

#[test]
fn a_cache_in_format_version_1_opens() {
    let known = load(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/v1").join(NAME), "small");
    assert_eq!(known.get(&known::key("a text")).as_deref(), Some(&[0.6, 0.8][..]));
}
