"""One class for each type of job. A job is a pure function of its inputs."""
