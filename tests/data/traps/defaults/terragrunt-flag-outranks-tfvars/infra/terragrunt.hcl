terraform {
 extra_arguments "a" {
 commands = ["apply"]
 arguments = ["-var", "taint_spot=false"]
}
}
