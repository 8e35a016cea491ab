"""The site: settings, URLs, the admin site, and the commands that run it."""
