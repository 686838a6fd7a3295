"""Where studies meet photos, files and models. The browser and the command line both come here."""
