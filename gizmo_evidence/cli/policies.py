from gizmo_evidence.cli import options

EXAMPLES: options.Examples = {}
