"""From straight runs of IR to steps: instructions whose registers are still to be chosen."""
