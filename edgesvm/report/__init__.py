"""What people read: terminal text, CSV, plots and the HTML report."""
