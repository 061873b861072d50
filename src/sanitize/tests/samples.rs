//! Credentials, made at run time, and text that only looks like one.

use proptest::prelude::*;

use crate::sanitize::detectors::DETECTORS;

pub const CLEAN: &[&str] = &[
    "node-id=1234-56789 9fceb02d0ae598e95dc970b74767f19372d61af8 123e4567-e89b-12d3-a456-426614174000",
    "tabs\tand\r\nlines\u{c}\u{2028}\u{2029}\u{a0} \"quoted\" C:\\new\\table",
    "👨\u{200d}👩\u{200d}👧 ❤\u{fe0f}\u{200d}🔥 👩🏽\u{200d}💻 1\u{fe0f}\u{20e3} 🏳\u{fe0f}\u{200d}⚧\u{fe0f} ™\u{fe0f}",
    "🏴\u{e0067}\u{e0062}\u{e0073}\u{e0063}\u{e0074}\u{e007f}",
    "می\u{200c}خواهم क्\u{200d}ष അവന്\u{200d} ภาษา\u{200b}ไทย 葛\u{e0100}",
    "שלום \u{2066}v1.2\u{2069}\u{200f}. \u{202b}مرحبا\u{202c}",
    "ﻣﯽ\u{200c}ﺧﻮﺍﻫﻢ \u{2068}\u{2068}Ann\u{2069}\u{2069}\u{200f} יְרוּשָׁלַ\u{34f}ִם",
    "𞤀𞤣𞤤𞤢𞤥 \u{2066}v2\u{2069}",
    "ᠬᠠᠷ\u{180b}\u{180e}ᠠ ꦏ꧀\u{200c}ꦱ က\u{fe00} བོད་\u{200b}ཡིག",
    "https://example.com:8443/a@b ssh://git@example.com:22/x http://localhost:80?to=ann@example.com",
    "http://[::1]:80?a@b postgres://user:password@db redis://:${PASSWORD}@cache amqp://u:<secret>@mq",
    "connect(host=host, password=password)",
    "login?password=forgotten",
    "Server=db;Password={0};",
    "readonly DEPTH_PASS: 0x0B96; const BAD_PASSWORD: WIN32_ERROR = 86;",
    "PWD=/home/ann OLDPWD=/tmp DB_PASSWORD= API_KEY=${KEY} TOKEN=$(cat token) MAX_TOKENS=4096 BYPASS=always",
    "API_KEY=your_api_key_1 SECRET_KEY=os.environ['K'] USE_PASSWORD=true SORT_KEY=created_at PASSWORD_FILE=a",
    "const PASSWORD: &str = \"password\"; TOKEN = \"access_token\"\n    password=password,\nkey=value",
    "Authorization: Bearer <token>, Bearer authentication-scheme-names, Authorization: Basic credentials",
    "authorization: HeaderValue::from_static, authorization = request.headers.authorization",
    "ASIAPACIFICHEADQUARTERSOFFICE npm_config_registry task-ant-farm risk_test_results sk-proj-name",
    "bedrock-api-key-rotation-for-the-staging-and-production-accounts sk_organization_id FAQ.About npms_io",
    "aws_secret_access_key = YOUR_SECRET [REDACTED:jwt] https://[REDACTED:github_token]@example.com",
];

pub struct Sample {
    pub detector: &'static str,
    pub before: &'static str,
    pub secret: String,
    pub after: &'static str,
}

/// Letters and digits in no telling order.
pub fn random(len: usize) -> String {
    let alphabet: Vec<char> = ('a'..='z').chain('A'..='Z').chain('0'..='9').collect();
    (0..len).map(|at| alphabet[(at * 27 + len) % alphabet.len()]).collect()
}

pub fn github_token() -> String {
    format!("ghp_{}", random(36))
}

pub fn armour(edge: &str) -> String {
    format!("-----{edge} RSA PRIVATE KEY-----")
}

pub fn credentials() -> Vec<Sample> {
    let within = |detector, before, secret, after| Sample { detector, before, secret, after };
    let token = |detector, prefix: &str, len| within(detector, "", format!("{prefix}{}", random(len)), ".");
    let pem = format!("{}\n{}\r\n{}==\n{}", armour("BEGIN"), random(64), random(10), armour("END"));
    vec![
        within("private_key", "", pem, ""),
        within("aws_access_key", "id=", format!("AKIA{}", random(16).to_uppercase()), ""),
        within("aws_secret_key", "aws_secret_access_key = ", random(40), ""),
        within("aws_secret_key", "{\"SecretAccessKey\":\n\t\"", random(40), "\"}"),
        within("aws_session_token", "export AWS_SESSION_TOKEN='", random(300) + "==", "'"),
        token("google_api_key", "AIza", 35),
        token("google_oauth", "GOCSPX-", 28),
        token("google_oauth", "ya29.", 120),
        within("azure_key", "AccountName=a;AccountKey=", random(86) + "==", ";EndpointSuffix=x"),
        within("azure_sas", "?sv=2024&sig=", random(43) + "%3D", "&sp=r"),
        token("azure_client_secret", "abc8Q~", 34),
        within("github_token", "Authorization: Bearer ", github_token(), ""),
        within("github_token", "https://x:", github_token(), "@example.com"),
        token("github_token", "github_pat_", 82),
        token("gitlab_token", "glpat-", 20),
        token("slack_token", "xoxb-12-34-", 24),
        within("slack_webhook", "https://hooks.slack.com/services/", format!("T01/B02/{}", random(36)), ""),
        token("stripe_key", "sk_live_", 24),
        token("stripe_key", "whsec_", 32),
        token("anthropic_key", "sk-ant-api03-", 95),
        token("openai_key", "sk-proj-", 120),
        token("openai_key", "sk-admin-", 120),
        token("openai_key", "sk-svcacct-", 120),
        token("openai_key", &format!("sk-{}T3BlbkFJ", random(20)), 20),
        token("npm_token", "npm_", 36),
        token("pypi_token", "pypi-AgE", 90),
        token("jwt", &format!("eyJ{}.eyJ{}.", random(17), random(40)), 43),
        within("url_password", "postgres://ann@corp:", random(6) + "@#é", "@db:5432/app"),
        within("url_password", "redis://:", random(7), "@cache"),
        within("connection_password", "Server=db;Password=", random(8) + "&!", ";Encrypt=true"),
        within("connection_password", "PWD=\"", random(4) + " ;x", "\";UID=ann"),
        within("connection_password", "jdbc:mysql://db/app?user=ann&password=", random(9), "&ssl=true"),
        within("connection_password", "host=db password=", random(9), " port=5432"),
        within("authorization", "curl -H 'authorization: token ", random(30), "'"),
        within("authorization", "sent Bearer ", random(30), "."),
        token("google_oauth", "1//0", 99),
        token("gitlab_token", "glagent-", 50),
        token("jwt", &format!("eyJ{}.", random(40)), 43),
        within("aws_bedrock_key", "", format!("ABSKQmVk{}=", random(123)), "."),
        within("aws_bedrock_key", "", format!("bedrock-api-key-YmVk{}+/==", random(200)), "."),
        token("google_api_key", "AQ.Ab", 48),
        token("azure_key", &format!("{}JQQJ99", random(52)), 26),
        within("azure_key", "", format!("{}JQQJ9D{}==", random(52), random(28)), "."),
        within("azure_key", "\"value\": \"", format!("{}/+ASt{}==", random(75), random(6)), "\""),
        token("azure_client_secret", "a~.7Q~", 31),
        token("github_token", &format!("ghs_123_eyJ{}.eyJ{}.", random(17), random(40)), 86),
        token("gitlab_token", "glrt-", 20),
        token("gitlab_token", &format!("glrtr-{}.01.", random(27)), 9),
        token("slack_token", "xoxe.xoxb-1-", 160),
        within(
            "slack_webhook",
            "https://hooks.slack-gov.com/services/",
            format!("T01/B02/{}", random(36)),
            "",
        ),
        token("stripe_key", "sk_org_", 40),
        token("stripe_key", "sk_org_live_", 40),
        token("npm_token", "npms_", 48),
        within("env_secret", "DB_PASSWORD=\"", format!("a\\\"{}\\\"", random(8)), "\" NAME=\"shop\""),
        within("env_secret", "{\"API_TOKEN\": \"", format!("{}\\\\\\\"b", random(20)), "\", \"a\": \"b\"}"),
        within("env_secret", "DB_PASSWORD=", "swordfish&;#".into(), " # old"),
        within("env_secret", "export SMTP_PASS='", random(5) + " a\"b", "'"),
        within("env_secret", "  API_TOKEN: ", random(32), ""),
        within("env_secret", "{\"MAPS_API_KEY\": \"", random(32), "\"}"),
        within("env_secret", "spring.datasource.password=", random(9), "\r"),
    ]
}

/// Credentials, their pieces, separators and invisible characters, run together.
pub fn mixture() -> impl Strategy<Value = String> {
    let whole =
        credentials().into_iter().map(|sample| [sample.before, &sample.secret, sample.after].concat());
    let parts = credentials().into_iter().flat_map(|sample| [sample.before.into(), sample.secret]);
    let literals = DETECTORS.iter().flat_map(|detector| detector.literals).map(|&literal| literal.into());
    let words: Vec<String> = whole.chain(parts).chain(literals).chain([10, 20, 40].map(random)).collect();
    let marks = " \n\t\"'\\n:=@;/.-[]é😀ש\u{1b}\u{7}\u{7f}\u{200b}\u{200d}\u{200e}\u{fe0f}\u{e0041}";
    let marks: Vec<String> = marks.chars().map(String::from).collect();
    let piece = prop_oneof![2 => prop::sample::select(words), 3 => prop::sample::select(marks)];
    prop::collection::vec(piece, 0..8).prop_map(|pieces| pieces.concat())
}
