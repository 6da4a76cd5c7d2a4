"""One file a task, beside what they share: questions, hiding, practice rounds, negatives and metrics."""
