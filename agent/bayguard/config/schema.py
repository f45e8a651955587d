"""The configuration's JSON Schema. A key's description is the string under it in the source."""

import ast
import inspect
from itertools import pairwise
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from bayguard.config import Config, profiles
from bayguard.config.common import Section
from bayguard.models.runner import BUNDLED


def json_schema() -> dict[str, Any]:
    schema = Config.model_json_schema(schema_generator=_ForToml)
    parts = schema["$defs"]
    # A profile is laid under its device before validation, so a point may give only a key or two.
    parts["ModbusDevice"]["properties"]["profile"] = {
        "type": "string",
        "description": "A bundled device profile, or a file of your own, to lay these keys over.",
        "examples": list(profiles.BUNDLED),
    }
    parts["ModbusPoint"].pop("required")
    parts["ModbusDevice"]["anyOf"] = [
        {"required": [key]} for key in ("tcp", "serial", "rtu_over_tcp")
    ]
    return {"$schema": _ForToml.schema_dialect, **schema}


class _ForToml(GenerateJsonSchema):
    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        """pydantic could read those strings itself, but would do so at every start."""
        found = super().model_schema(schema)
        for kind in reversed(schema["cls"].__mro__):
            if issubclass(kind, Section) and not kind.__pydantic_generic_metadata__["origin"]:
                [source] = ast.parse(inspect.getsource(kind)).body
                for pair in pairwise(getattr(source, "body", [])):
                    match pair:
                        case ast.AnnAssign(ast.Name(key)), ast.Expr(ast.Constant(str(text))):
                            found["properties"][key]["description"] = " ".join(text.split())
        return found

    def nullable_schema(self, schema: core_schema.NullableSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])  # TOML has no null

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        found = super().default_schema(schema)
        default = found.pop("default", None)
        if isinstance(schema.get("default"), tuple):
            default = "{}:{}".format(*default)
        elif isinstance(default, str):
            default = default.removeprefix(f"{BUNDLED}/")
        return (
            found if default is None or isinstance(default, dict) else found | {"default": default}
        )

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False
