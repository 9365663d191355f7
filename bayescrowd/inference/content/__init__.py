"""What a task itself says of its answer: `features` → `regression` → `weighing` → `prior`."""
