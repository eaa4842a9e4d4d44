"""What release 0.1.0 wrote without recording it. These lists describe that release, so they never change."""
