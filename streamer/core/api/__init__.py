"""What users import: events, outputs, the policy and the limits."""
