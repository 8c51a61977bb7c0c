//! Holds results to the published JSON Schema.
//!
//! It knows only the keywords that the schema uses, and panics on any other. The collection's tests put real results
//! through a complete validator.

use serde_json::Value;

pub fn validate(result: &Value) -> Result<(), String> {
    let root = serde_json::from_str(include_str!("../../../docs/result.schema.json")).unwrap();
    fits(&root, &root, result, "result")
}

fn fits(root: &Value, schema: &Value, value: &Value, at: &str) -> Result<(), String> {
    let fields = || value.as_object().into_iter().flatten();
    for (keyword, rule) in schema.as_object().unwrap() {
        let choices = || {
            rule.as_array()
                .map_or(std::slice::from_ref(rule), Vec::as_slice)
                .iter()
        };
        let ensure = |holds: bool| {
            holds
                .then_some(())
                .ok_or_else(|| format!("{at} breaks {keyword} {rule}: {value}"))
        };
        match keyword.as_str() {
            "$schema" | "$comment" | "$defs" | "title" | "description" => {}
            "$ref" => fits(
                root,
                root.pointer(&rule.as_str().unwrap()[1..]).unwrap(),
                value,
                at,
            )?,
            "type" => ensure(choices().any(|name| has_type(value, name.as_str().unwrap())))?,
            "enum" => ensure(choices().any(|word| word == value))?,
            "required" => ensure(
                !value.is_object() || choices().all(|key| fields().any(|(own, _)| key == own)),
            )?,
            "anyOf" => {
                let errors: Option<Vec<_>> = choices()
                    .map(|choice| fits(root, choice, value, at).err())
                    .collect();
                errors.map_or(Ok(()), |errors| Err(errors.join(", and ")))?;
            }
            "items" => {
                for (index, item) in value.as_array().into_iter().flatten().enumerate() {
                    fits(root, rule, item, &format!("{at}[{index}]"))?;
                }
            }
            "properties" => {
                for (key, field) in fields().filter(|(key, _)| rule.get(key).is_some()) {
                    fits(root, &rule[key], field, &format!("{at}.{key}"))?;
                }
            }
            "additionalProperties" if rule == false => {
                if let Some((key, _)) =
                    fields().find(|(key, _)| schema["properties"].get(key).is_none())
                {
                    return Err(format!("{at}.{key} is not in the schema"));
                }
            }
            _ => panic!("teach schema.rs the keyword {keyword}: {rule}"),
        }
    }
    Ok(())
}

fn has_type(value: &Value, name: &str) -> bool {
    match value {
        Value::Null => name == "null",
        Value::Bool(_) => name == "boolean",
        Value::Number(number) => name == "number" || (name == "integer" && !number.is_f64()),
        Value::String(_) => name == "string",
        Value::Array(_) => name == "array",
        Value::Object(_) => name == "object",
    }
}

#[test]
fn a_result_that_strays_from_the_schema_is_caught() {
    let good = include_str!("../../../collection/plugins/plugin_utils/refusal.json");
    assert_eq!(validate(&serde_json::from_str(good).unwrap()), Ok(()));
    for (from, to, place) in [
        (r#""rc": 2"#, r#""rc": 2.5"#, "result.rc breaks type"),
        (r#""rc": 2,"#, "", "result breaks required"),
        (
            r#""rc": 2"#,
            r#""rc": 2, "extra": 1"#,
            "result.extra is not in",
        ),
        (
            r#""state": "unknown""#,
            r#""state": "fine""#,
            "result.state breaks enum",
        ),
        (
            r#""code": "module_unusable""#,
            r#""code": "other""#,
            "result.cause.code breaks enum",
        ),
        (
            r#""warnings": []"#,
            r#""warnings": [1]"#,
            "result.warnings[0] breaks type",
        ),
    ] {
        let why = validate(&serde_json::from_str(&good.replace(from, to)).unwrap()).unwrap_err();
        assert!(why.contains(place), "{why}");
    }
}
